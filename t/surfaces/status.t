#!/usr/bin/perl

# miniapp_status: exact counts after real runs, both formats, and what it says when things break.

use v5.30;
use warnings;

use List::Util qw(sum);
use Test::Miniapp;
use Test::Miniapp::Builds qw(add settled);
use Test::Miniapp::Gate qw(gated hold hold_running release);
use Test::Miniapp::Registry;

my $STATUS   = 'location = /status { miniapp_status; }';
my $PROMTOOL = $ENV{TEST_PROMTOOL} // 'promtool';

sub figures {
    my ($server) = @_;
    return $server->get('/status')->reply;
}

sub scrape {
    my ($server) = @_;
    return $server->get('/status?format=prometheus');
}

sub samples {
    my ($call) = @_;
    return { map { split / / } grep { !/^#/ } split /\n/, $call->body };
}

sub nonzero {
    my ($counts) = @_;
    return { map { $_ => $counts->{$_} } grep { $counts->{$_} } keys %$counts };
}

sub passes_promtool {
    my ($server, $call) = @_;
    my $file   = write_file($server->path('metrics.txt'), $call->body);
    my $output = qx{'$PROMTOOL' check metrics < $file 2>&1};
    return is("$?$output", '0', 'promtool finds no fault');
}

# Its helper is a service that is down. These wait while the rest goes on.
my $lonely  = start_server(http_config => 'miniapp_helper unix:@ROOT@/own.sock;', config => $STATUS);
my @waiting = ($lonely->get('/status'), scrape($lonely));

my $registry = Test::Miniapp::Registry->new;
my $server   = start_server(
    gated(
        main_config => 'worker_processes 2;',
        listen      => 'reuseport',
        http_config => $registry->directives . <<~'CONF',
            miniapp_pool running=1 queue=1 per_user=1 memory=1g;
            miniapp_languages python bash;
            miniapp_tools json_parse exec;
            miniapp_limit memory=64m tool_calls=3;
            miniapp_sessions on;
            miniapp_role admin;
            CONF
        config => "$STATUS location /sandboxes { miniapp_sandboxes; }",
    )
);
my @shape = sort keys figures($server)->%*;

sub is_down {
    my ($call, $code, $cause) = @_;
    is($call->status, 503, 'the status is 503');
    has_fields($call->reply, { ok => false, errorCode => $code, error => $cause }, 'with the cause');
    return is_deeply([ sort keys $call->reply->%* ], \@shape, 'and the same shape');
}

subtest 'at rest' => sub {
    wait_until 'the spares are ready', sub { figures($server)->{spares} >= 4 };
    my $call = $server->get('/status', user => '');
    is($call->status, 200, 'no user is needed');
    has_fields(
        $call->reply,
        {   ok => true, error => undef, running => 0, queued => 0, sessions => 0, helperRestarts => 0,
            runningLimit => 1, queuedLimit => 1, memoryLimitBytes => 1 << 30, memoryBytes => qr/^[1-9]\d+$/,
            'isolation.userns' => true, 'isolation.seccomp' => true,
            version => qr/^\d+[.]\d+[.]\d+$/, helperVersion => $call->reply->{version},
        },
        'the figures'
    );
    is($server->request(HEAD => '/status')->status, 200, 'HEAD is allowed');
};

subtest 'runs of each kind' => sub {
    $server->run($_) for '1', '1 / 0', 'import os; os.kill(os.getpid(), 9)', 'raise MemoryError';
    $server->run('import time; time.sleep(9)', timeoutMs => 300);
    $server->run('true', language => 'bash');
    $server->run(<<~'PYTHON', session => 'one') for 1, 2;
        tools.list()
        for text in '1', '{', '2', 'over the limit':
            try: json_parse(text)
            except ToolError: pass
        PYTHON

    my $figures = figures($server);
    is_json(
        { map { $_ => nonzero($figures->{runs}{$_}) } keys $figures->{runs}->%* },
        {   python => { ok => 3, error => 1, killed => 1, memory => 1, timeout => 1 },
            bash   => { ok => 1 }, javascript => {}, r => {},
        },
        'by language and status'
    );
    has_fields(
        $figures,
        {   sessions => 1, toolCalls => { ok => 4, error => 4 },
            'runSeconds.python.count' => 7, 'runSeconds.bash.count' => 1, 'queueSeconds.count' => 8,
        },
        'sessions, tool calls and times'
    );
    my $times = $figures->{runSeconds}{python};
    ok($times->{sum} >= 0.3 && $times->{buckets}{'0.25'} < 7, 'the timeout is among the slow');
    is($figures->{spareHits} + $figures->{spareMisses}, 7, "all but a session's later call took a jail");
    cmp_ok($figures->{spareHits}, '>=', 2, 'the first of each language was a hit');

    $server->request(DELETE => "$Test::Miniapp::Server::EXEC_URI?session=one")->status;
    is(figures($server)->{sessions}, 0, 'a session that has ended');
};

subtest 'load and refusals' => sub {
    my $running = hold_running($server, 'first');
    my $queued  = hold($server, 'second', user => 'bob');
    eventually 'one is queued', sub { figures($server)->{queued} == 1 };
    is(figures($server)->{running}, 1, 'and one runs');

    $server->run('1');
    $server->run('1', user => $_) for 'eve', '';
    $server->run('1', language => 'cobol');

    my $post = $server->request(POST => '/status');
    is_json([ $post->status, $post->header('Allow') ], [ 405, 'GET, HEAD' ], 'POST is not allowed');
    my $xml = $server->get('/status?format=xml');
    is($xml->status, 400, 'an unknown format is refused');
    like($xml->reply->{error}, qr/"xml".*prometheus/, 'by name');

    is_json(nonzero(figures($server)->{refusals}),
        { too_many_runs => 1, queue_full => 1, unauthorized => 1, bad_request => 3 }, 'by cause');

    $running->disconnect;
    release($server, 'second');
    $queued->reply;
    has_fields(figures($server), { 'runs.python.cancelled' => 1, running => 0, queued => 0 }, 'a client that left');
};

subtest 'builds' => sub {
    settled($server, $_) for map { add($server, $_, python => $_) } qw(tiny absent);
    my $figures = figures($server);
    is_json($figures->{builds}, { ready => 1, failed => 1 }, 'by outcome');
    is(sum(values $figures->{runs}{python}->%*), 9, 'they are not runs');
};

subtest 'Prometheus' => sub {
    my $call    = scrape($server);
    my $samples = samples($call);
    my %wanted  = (
        'miniapp_up'                                                     => 1,
        'miniapp_isolation{layer="seccomp"}'                             => 1,
        'miniapp_runs_total{language="python",status="ok"}'              => 4,
        'miniapp_refusals_total{cause="queue_full"}'                     => 1,
        'miniapp_tool_calls_total{outcome="error"}'                      => 4,
        'miniapp_builds_total{outcome="ready"}'                          => 1,
        'miniapp_run_duration_seconds_bucket{language="bash",le="+Inf"}' => 1,
        'miniapp_run_duration_seconds_count{language="python"}'          => 9,
        'miniapp_queue_duration_seconds_bucket{le="300"}'                => 10,
        'miniapp_memory_limit_bytes'                                     => 1 << 30,
        'miniapp_module_info{version="' . figures($server)->{version} . '"}' => 1,
    );
    is($call->header('Content-Type'), 'text/plain; version=0.0.4; charset=utf-8', 'the type');
    is_deeply({ %$samples{ keys %wanted } }, \%wanted, 'the same figures');
    unlike($call->body, qr/ada|cobol|xml|json_parse|tiny/, "nothing of a client's");
    passes_promtool($server, $call);
};

subtest 'workers, reloads and restarts' => sub {
    my $counters = sub { +{ figures($server)->%{qw(runs refusals toolCalls builds helperRestarts)} } };
    my $before   = $counters->();
    $server->reload;
    is_json([ map { $counters->() } 1 .. 12 ], [ ($before) x 12 ], 'every worker has the counts after a reload');

    my $lost = hold_running($server, 'lost');
    kill KILL => $server->helper;
    $lost->reply;
    wait_until 'a new helper answers', sub { figures($server)->{ok} };
    is_json([ map { figures($server)->{helperRestarts} } 1 .. 12 ], [ (1) x 12 ], 'a restart counts once');
    has_fields(
        figures($server),
        { 'refusals.helper_lost' => 1, 'refusals.queue_full' => 1, 'runs.python.ok' => 0 },
        "refusals outlive the helper, unlike the helper's own counts"
    );
};

subtest 'a helper that is silent' => sub {
    my $helper = $server->helper;
    kill STOP => $helper;
    my $call = $server->get('/status');
    $call->response;
    kill CONT => $helper;
    is_down($call, helper_unavailable => qr/did not answer/);
    is($server->get('/status')->status, 200, 'and 200 once it goes on');
};

subtest 'a helper that is absent' => sub {
    my ($json, $text) = @waiting;
    is_down($json, helper_unavailable => qr/not available/);
    is($text->status, 200, 'Prometheus gets what is known');
    is_deeply([ samples($text)->@{qw(miniapp_up miniapp_helper_restarts_total miniapp_running)} ],
        [ 0, 0, undef ], 'and no made-up figure');
    passes_promtool($lonely, $text);
};

subtest 'a runtime that fails, and is mended' => sub {
    my $broken = Test::Miniapp::Server->new(
        http_config => 'miniapp_cgroup off; miniapp_runtime python @ROOT@/env/python mount=@ROOT@/env;',
        config      => $STATUS,
        files       => { 'env/' => '' },
    );
    my $python = $broken->path('env/python');
    symlink '/usr/bin/false', $python;
    $broken->start;

    wait_until 'it fails', sub { !figures($broken)->{ok} };
    is_down($broken->get('/status'), jail_unavailable => qr/No python jail/);
    is(samples(scrape($broken))->{miniapp_up}, 0, 'Prometheus is told');

    unlink $python;
    symlink '/usr/bin/python3', $python;
    eventually 'it recovers with no run', sub { $broken->get('/status')->status == 200 };
    has_fields(figures($broken), { 'isolation.cgroup' => false, 'warnings.0' => qr/sampled/ }, 'limits are sampled');
};

subtest 'no other handler, and no cgroup where one is required' => sub {
    plan skip_all => 'this user can make cgroups' if $> != 0 && !lacks('cgroup');
    my $conf = Test::Miniapp::Server::nginx_conf(
        http_config => 'miniapp_cgroup required;',
        config      => "$STATUS # no miniapp_exec",
    );
    my $alone = start_server(ordinary_user => 1, nginx_conf => $conf =~ s/^miniapp_user .*//mr);
    wait_until 'the helper answers', sub { figures($alone)->{helperVersion} };
    is_down($alone->get('/status'), jail_unavailable => qr/miniapp_cgroup is required/);
};

subtest 'a host that comes to allow user namespaces' => sub {
    plan skip_all => lacks('userns') if lacks('userns');

    # A user namespace has quotas of its own, so the machine's are left alone.
    my $script = <<~'SH';
        quota=/proc/sys/user/max_user_namespaces
        echo 0 > $quota
        (while [ -e nginx.conf ] && [ ! -e mended ]; do sleep 0.05; done; echo 1000 > $quota) &
        exec setpriv --inh-caps=-all --ambient-caps=-all "$@"
        SH
    my $denied = start_server(
        config        => $STATUS,
        ordinary_user => 1,
        wrap          => [ qw(unshare --user --map-user=1000 --map-group=1000 --keep-caps sh -c), $script, 'sh' ],
    );
    wait_until 'the helper answers', sub { figures($denied)->{helperVersion} };
    is_down($denied->get('/status'), jail_unavailable => qr/user namespace/);
    has_fields(figures($denied), { 'isolation.userns' => false }, 'and the layer');

    write_file($denied->path('mended'), '');
    eventually 'it recovers with no run', sub { figures($denied)->{ok} };
    has_fields($denied->run('6 * 7'), { result => 42 }, 'and code runs');
};

done_testing;
