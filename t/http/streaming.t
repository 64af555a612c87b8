#!/usr/bin/perl

# Server-sent events: over each transport, with heartbeats, and when either side fails.

use v5.30;
use warnings;

use List::Util qw(sum0);
use Test::Miniapp;
use Test::Miniapp::Events;
use Test::Miniapp::Gate qw(gated release);

my $server = start_server(gated(
    http_config => <<~'END',
        log_format runs '$request_uri $status $miniapp_run_status $miniapp_language $miniapp_tool_calls';
        access_log @ROOT@/access.log runs;
        END
    config => <<~'END',
        listen 127.0.0.1:@PORT2@ http2;
        miniapp_tools json_parse;
        miniapp_heartbeat 0;
        miniapp_limit output=32m time=60s;
        location = /exec      { miniapp_exec; }
        location = /gzip      { miniapp_exec; gzip on; gzip_types *; }
        location = /sendfile  { miniapp_exec; sendfile on; tcp_nopush on; }
        location = /limited   { miniapp_exec; limit_rate 4m; }
        location = /beating   { miniapp_exec; miniapp_heartbeat 20ms; }
        location = /impatient { miniapp_exec; send_timeout 200ms; }
        location = /unmounted { miniapp_exec; miniapp_mount /nowhere /data; }
        END
));
my $proxy = start_server(config => '# no miniapp_exec' . "\n" . $server->expand('location / { proxy_pass http://127.0.0.1:@PORT@; }'));

my %WAYS = (
    'HTTP/1.0'   => [ $server->port,    '/exec', '--http1.0' ],
    'HTTP/1.1'   => [ $server->port,    '/exec' ],
    'HTTP/2'     => [ $server->port(2), '/exec', '--http2-prior-knowledge' ],
    'gzip'       => [ $server->port,    '/gzip', '--compressed' ],
    'sendfile'   => [ $server->port,    '/sendfile' ],
    'limit_rate' => [ $server->port,    '/limited' ],
    'a proxy'    => [ $proxy->port,     '/exec' ],
);

# In the code, wait(NAME) returns once the test has released that name.
sub stream {
    my ($way,  $code) = @_;
    my ($port, $uri, @options) = @$way;
    return Test::Miniapp::Events->new("http://127.0.0.1:$port$uri", { code => <<~"END" }, @options);
        import os, sys, time
        def wait(name):
            while not os.path.exists(f'/gate/{name}.released'):
                time.sleep(0.01)
        $code
        END
}

sub text_of {
    my ($name, @events) = @_;
    return join '', map { $_->[1]{text} } grep { $_->[0] eq $name } @events;
}

for my $name (sort keys %WAYS) {
    my $gate   = $name =~ s/\W//gr;
    my $events = stream($WAYS{$name}, <<~"END");
        wait('$gate-1'); sys.stdout.write('one\\n\\n\\u00e9'); sys.stdout.flush()
        wait('$gate-2'); os.write(2, b'two')
        wait('$gate-3'); json_parse(text='1')
        wait('$gate-4'); print('0123456789' * 100_000)
        42
        END
    like($events->head, qr{\AHTTP/\S+ 200.*^content-type: text/event-stream; charset=utf-8\r}msi, "$name: the head comes first");

    my $step = 0;
    for my $event ([ stdout => { text => "one\n\n\x{e9}" } ], [ stderr => { text => 'two' } ],
        [ tool => { name => 'json_parse', ok => true } ])
    {
        release($server, "$gate-" . ++$step);
        is_json($events->next_event, $event, "$name: $event->[0] arrives while the code runs");
    }

    release($server, "$gate-4");
    my @rest = $events->rest;
    my $bulk = '0123456789' x 100_000 . "\n";
    ok(text_of(stdout => @rest) eq $bulk, "$name: so does a megabyte");
    has_fields($rest[-1], { 0 => 'result', '1.result' => 42, '1.stdout' => sub { shift eq "one\n\n\x{e9}$bulk" } },
        "$name: and then the reply");
}

eventually 'a stream is logged as any run is', sub { $server->access_log =~ m{^/sendfile 200 ok python 1$}m };

subtest 'Accept' => sub {
    my $type = sub { $server->submit('1', uri => '/exec', headers => { Accept => shift })->header('Content-Type') };

    is($type->($_), 'text/event-stream; charset=utf-8', "$_ gets events")
        for 'Text/Event-Stream', 'application/json, text/event-stream', 'text/event-stream ; q=0.5, */*';
    like($type->($_), qr{^application/json}, "$_ gets JSON")
        for '*/*', 'text/*', 'text/event-stream;q=0', 'text/event-stream;q=0.9, application/json', ';,=;q=';

    my %asking = (headers => { Accept => 'text/event-stream' });
    is($server->submit('1', uri => '/exec', %asking)->header('Cache-Control'), 'no-store', 'events are not cached');
    has_fields($server->get('/exec', %asking)->reply, { samples => [] }, 'discovery is JSON all the same');

    for my $refused ([ ' ', '/exec', 400, 'code_required' ], [ '1', '/unmounted', 403, 'mount_unavailable' ]) {
        my ($code, $uri, $status, $error) = @$refused;
        my $call = $server->submit($code, uri => $uri, %asking);
        is($call->status,             $status, "a refusal keeps its status $status");
        is($call->reply->{errorCode}, $error,  'and its JSON');
    }
};

subtest 'heartbeats' => sub {
    my $events = stream([ $proxy->port, '/beating' ], 'wait("beat"); 1 / 0');
    is($events->next_block->[0], ':', 'a silent run sends a comment') for 1 .. 3;
    release($server, 'beat');
    has_fields([ $events->rest ], { '0.0' => 'result', '0.1.status' => 'error', 1 => absent }, 'and ends as usual');
};

# Resident memory of the worker's own, in megabytes.
sub worker_memory {
    return sum0 map { read_file("/proc/$_/status") =~ /^RssAnon:\s*(\d+)/m && $1 / 1024 } $server->workers;
}

my $flood = 'for _ in range(2400): print("x" * 9999); time.sleep(0.0002)';

for my $way ([ $server->port, '/beating' ], [ $server->port(2), '/beating', '--http2-prior-knowledge' ]) {
    my $name   = $way->[2] ? 'h2' : 'h1';
    my $before = worker_memory();
    my $events = stream($way, "$flood\nopen('/gate/$name.flooded', 'x')\nwait('$name')");

    wait_until 'the code has written 24 MB', sub { -e $server->path("gate/$name.flooded") };
    is($server->get('/ping')->body, 'pong', "$name: a client that does not read holds up nobody");
SKIP: {
        skip 'a sanitizer keeps what is freed', 1 if $ENV{TEST_SANITIZER};
        cmp_ok(worker_memory() - $before, '<', 4, "$name: and the worker does not hold its output");
    }

    release($server, $name);
    my @rest = $events->rest;
    ok(text_of(stdout => @rest) eq ('x' x 9999 . "\n") x 2400, "$name: which arrives whole in the end");
    is($rest[-1][0], 'result', "$name: before the result");
}

# The code holds a lock for as long as it runs.
sub is_cancelled {
    my ($name) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    return eventually 'the run is cancelled', sub { system('flock', '-n', $server->path("gate/$name"), 'true') == 0 };
}

sub locking {
    my ($name) = @_;
    write_file($server->path("gate/$name"), '');
    return "import fcntl; lock = open('/gate/$name'); fcntl.flock(lock, fcntl.LOCK_EX); os.write(1, b'locked')";
}

subtest 'a client that leaves' => sub {
    my $events = stream($WAYS{'HTTP/1.1'}, locking('left') . '; wait("never")');
    is($events->next_event->[1]{text}, 'locked', 'the code runs');
    undef $events;
    is_cancelled('left');
};

subtest 'send_timeout' => sub {
    my $events = stream([ $server->port, '/impatient' ], locking('stuck') . "\n$flood\nwait('never')");
    eventually 'a client that stops reading is dropped', sub { $server->error_log =~ /client timed out/ };
    is_cancelled('stuck');
};

subtest 'a lost helper' => sub {
    my $events = stream($WAYS{'HTTP/1.1'}, 'os.write(1, b"begun"); wait("never")');
    is($events->next_event->[1]{text}, 'begun', 'the code runs');
    kill KILL => $server->helper;
    has_fields(
        [ $events->rest ],
        { '0.0' => 'result', '0.1.ok' => false, '0.1.errorCode' => 'helper_lost', 1 => absent },
        'the stream ends with the refusal'
    );
};

done_testing;
