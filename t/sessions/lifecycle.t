#!/usr/bin/perl

# Sessions: whose they are, their order, their rest between calls, and how they end.

use v5.30;
use warnings;

use Test::Miniapp;
use Test::Miniapp::Gate qw(gated hold_running release);

sub is_fresh {
    my ($server, $name, %options) = @_;
    return $server->run('1', session => $name, %options)->{session}{fresh} ? 1 : 0;
}

sub end_session {
    my ($server, $name, %options) = @_;
    return $server->request(DELETE => "/mini-apps/demo/exec?session=$name", %options)->status;
}

# A process names itself, so that the host can find it.
my $NAME_ME = 'import ctypes; ctypes.CDLL(None).prctl(15, b"marked", 0, 0, 0)';

sub marked {
    my ($server) = @_;
    return grep { (eval { read_file("/proc/$_/comm") } // '') eq "marked\n" } descendants($server->helper);
}

sub stat_of {
    my ($pid) = @_;
    return split ' ', read_file("/proc/$pid/stat") =~ s/.*[)]//sr;
}

my $server = start_server(gated(
    main_config => 'worker_processes 2;',
    listen      => 'reuseport',
    http_config => 'miniapp_sessions on; miniapp_tools exec read; miniapp_env REGION $http_x_region;',
    config      => 'location = /other/demo/exec { miniapp_exec; }',
    location    => 'miniapp_limit memory=128m cpu=2s; miniapp_workspace team$http_x_team;',
));

subtest 'state persists, through any worker and a reload' => sub {
    has_fields($server->run("import json\nx = 5\nopen('/tmp/kept', 'w').write('file')", session => 'a'),
        { session => { name => 'a', fresh => true } }, 'the first call is fresh');
    my $read = q{[x, json.dumps(1), open('/tmp/kept').read()]};
    my %kept = (result => [ 5, '1', 'file' ], session => { name => 'a', fresh => false });
    has_fields($server->run($read, session => 'a'), \%kept, "call $_") for 1 .. 6;
    $server->reload;
    has_fields($server->run($read, session => 'a'), \%kept, 'after a reload');
};

subtest 'a session is private' => sub {
    ok(is_fresh($server, 'a', user => 'bob'),                    'to its user');
    ok(is_fresh($server, 'a', uri  => '/mini-apps/second/exec'), 'to its app');
    ok(is_fresh($server, 'a', headers => { 'X-Team' => 'b' }),   'to its workspace');
    ok(is_fresh($server, 'a', uri  => '/other/demo/exec'),       'to its location');
    has_fields($server->run('x'), { status => 'error', session => absent }, 'and a run without a name has none');
    is(end_session($server, 'a', user => 'eve'), 404, 'nobody else can delete it');
    ok(!is_fresh($server, 'a'), 'it is still there');
};

subtest 'each call has its own' => sub {
    my $echo = 'import sys; print(params); sys.stdin.read()';
    has_fields($server->run($echo, session => 'own', params => 1, stdin => 'one'), { stdout => "1\n", result => 'one' },
        'params, stdin and output');
    has_fields($server->run($echo, session => 'own'), { stdout => "None\n", result => '' }, 'and not the last');
    has_fields(
        $server->run('tools.call("read", {"path": "/etc/hostname"})', session => 'own', tools => ['exec']),
        { error => qr/Tool not allowed: read/, 'session.fresh' => false },
        'allowlist'
    );
    my $spin = 'import time; t = time.process_time()' . "\nwhile time.process_time() - t < 0.8: pass";
    is($server->run($spin, session => 'own')->{status}, 'ok', "cpu limit, call $_") for 1 .. 3;
};

subtest 'a call that needs another jail starts afresh' => sub {
    is_fresh($server, 'jail');
    ok(is_fresh($server, 'jail', headers => { 'X-Region' => 'eu' }), 'another environment');
    ok(!is_fresh($server, 'jail', headers => { 'X-Region' => 'eu' }), 'but not the same again');
    ok(is_fresh($server, 'jail', headers => { 'X-Region' => 'eu' }, tools => ['read']), 'no exec');
};

subtest 'calls take turns' => sub {
    $server->run('order = []', session => 'turns');
    my @calls = hold_running($server, 'first', session => 'turns');
    for my $number (1 .. 4) {
        push @calls, $server->submit("order.append($number)", session => 'turns');

        # These make the same trip, through one worker or the other, after the call has arrived.
        $server->run('1', user => 'bob') for 1 .. 4;
    }
    ok(!(grep { $_->is_answered } @calls), 'later ones wait, while other runs do not');
    release($server, 'first');
    $_->response for @calls;
    is_json($server->run('order', session => 'turns')->{result}, [ 1 .. 4 ], 'in order of arrival');
};

subtest 'interrupts' => sub {
    $server->run('x = 1', session => 'stop');
    has_fields(
        $server->run("print('so far')\nwhile True: pass", session => 'stop', timeoutMs => 200),
        { status => 'timeout', stdout => "so far\n", error => qr/time limit of 200ms[.]$/ },
        'a timeout'
    );
    has_fields($server->run('x', session => 'stop'), { result => 1, 'session.fresh' => false }, 'keeps the state');

    hold_running($server, 'left', session => 'stop')->disconnect;
    has_fields($server->run('x', session => 'stop'), { result => 1 }, 'so does a client that leaves');

    my $stubborn = "import signal\nsignal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])\nwhile True: pass";
    has_fields(
        $server->run($stubborn, session => 'stop', timeoutMs => 200),
        { status => 'timeout', error => qr/session has ended/ },
        'code that does not yield'
    );
    ok(is_fresh($server, 'stop'), 'loses it');
};

subtest 'a crash says so' => sub {
    my %crashes = (killed => 'import os; os.abort()', memory => 'b = b"x" * 2**29', error => 'import os; os._exit(3)');
    for my $status (sort keys %crashes) {
        is_fresh($server, 'crash');
        has_fields($server->run($crashes{$status}, session => 'crash'),
            { status => $status, error => qr/session has ended/, 'session.fresh' => false }, $status);
        ok(is_fresh($server, 'crash'), '  and the next call is fresh');
    }
};

subtest 'delete' => sub {
    is_fresh($server, 'gone');
    is(end_session($server, 'gone'), 200, 'ends a session');
    is(end_session($server, 'gone'), 404, 'once');

    my $running = hold_running($server, 'doomed', session => 'gone');
    is(end_session($server, 'gone'), 200, 'also during a call');
    has_fields($running->reply, { status => 'killed', error => qr/deleted/ }, 'which is told');
    ok(is_fresh($server, 'gone'), 'the name is free again');
};
undef $server;

for my $cgroup (qw(auto off)) {
    subtest "between calls, with miniapp_cgroup $cgroup" => sub {
        my $quiet = start_server(http_config => "miniapp_cgroup $cgroup; miniapp_sessions on;");
        $quiet->run(<<~"END", session => 'busy');
            $NAME_ME
            import threading
            def spin():
                while True: pass
            threading.Thread(target=spin, daemon=True).start()
            END
        my ($guest) = marked($quiet);
        eventually 'a session is stopped', sub { (stat_of($guest))[0] eq 'T' };
        is($quiet->run('threading.active_count()', session => 'busy')->{result}, 2, 'and goes on at its next call');

        $quiet->run(<<~'END', session => 'busy');
            import signal, struct
            libc, timer = ctypes.CDLL(None), ctypes.c_void_p()
            assert libc.timer_create(1, struct.pack('Pii48x', 0, signal.SIGCONT, 0), ctypes.byref(timer)) == 0
            assert libc.timer_settime(timer, 0, struct.pack('4l', 0, 10**8, 0, 10**8), None) == 0
            END
        eventually 'one that wakes itself is ended', sub { !marked($quiet) };
    };
}

subtest 'idle time' => sub {
    my $brief = start_server(http_config => 'miniapp_sessions on idle=200ms;');
    $brief->run($NAME_ME, session => 'a');
    eventually 'ends a session', sub { !marked($brief) };
    ok(is_fresh($brief, 'a'), 'as the next call is told');
};

subtest 'per_user' => sub {
    my $few = start_server(gated(http_config => 'miniapp_sessions on per_user=2;'));
    is_fresh($few, 'other', user => 'bob');
    is_fresh($few, $_) for qw(a b a c);
    is_json([ map { is_fresh($few, $_) } qw(a c b) ], [ 0, 0, 1 ], 'ends the longest idle');
    ok(!is_fresh($few, 'other', user => 'bob'), "and nobody else's");

    my @calls = map { hold_running($few, $_, session => $_, user => 'eve') } qw(x y z);
    release($few, qw(x y z));
    $_->response for @calls;
    is(scalar(grep { end_session($few, $_, user => 'eve') == 200 } qw(x y z)), 2, 'also of those begun together');
};

subtest "the pool's memory" => sub {
    my $small = start_server(http_config => 'miniapp_sessions on; miniapp_pool memory=160m;');
    is($small->run('b = b"x" * (60 << 20)', session => $_, user => $_)->{status}, 'ok', "session $_ fits")
        for qw(a b c);
    is_json([ map { is_fresh($small, $_, user => $_) } qw(c b a) ], [ 0, 0, 1 ], 'the longest idle made room');
};

done_testing;
