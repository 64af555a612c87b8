#!/usr/bin/perl

# Tool locations that fail, stall or flood, and runs that end while calls are open.

use v5.30;
use warnings;

use Test::Miniapp;
use IO::Socket::INET ();

# The suite itself is this upstream, so that it can leave an answer unfinished.
my $upstream = IO::Socket::INET->new(LocalAddr => '127.0.0.1', Listen => 32, Timeout => 60) or die "listen: $!\n";
my $address  = '127.0.0.1:' . $upstream->sockport;

my %LOCATIONS = (
    manual     => "proxy_pass http://$address;",
    hasty      => "proxy_pass http://$address;",
    unbuffered => "proxy_pass http://$address; proxy_buffering off;",
    down       => 'proxy_pass http://127.0.0.1:@PORT2@;',
    rescued    => 'proxy_pass http://127.0.0.1:@PORT2@; error_page 502 = /ping;',
    paged      => 'return 404; error_page 404 /ping;',
    teapot     => 'return 418 "short and stout";',
    redirect   => 'return 302 /ping;',
    closes     => 'return 444;',
    loops      => 'rewrite ^ /loops last;',
    nested     => 'miniapp_exec; miniapp_user tool;',
    limited    => 'limit_req zone=slow; alias @ROOT@/small.txt;',
    delayed    => 'limit_req zone=fast burst=9; alias @ROOT@/small.txt;',
    stuck      => 'limit_req zone=slow burst=9; alias @ROOT@/small.txt;',
    largest    => 'alias @ROOT@/16m.txt;',
    threaded   => 'alias @ROOT@/16m.txt; aio threads;',
    larger     => 'alias @ROOT@/17m.txt;',
    megabyte   => 'alias @ROOT@/1m.txt;',
);
my %TIMEOUTS = (hasty => 'timeout=200ms', stuck => 'timeout=50ms');

my $server = start_server(
    files       => { 'small.txt' => 'small', map { ("${_}m.txt" => 'x' x ($_ << 20)) } 1, 16, 17 },
    http_config => <<~'END',
        limit_req_zone $http_x_miniapp_user zone=slow:64k rate=1r/m;
        limit_req_zone $http_x_miniapp_user zone=fast:64k rate=20r/s;
        END
    config => join("\n",
        map { "miniapp_define_tool $_ /$_ @{[ $TIMEOUTS{$_} // '' ]}; location = /$_ { internal; $LOCATIONS{$_} }" }
        sort keys %LOCATIONS),
    location => "miniapp_tools @{[ sort keys %LOCATIONS ]};",
);

sub attempt {
    my ($code) = @_;
    return $server->submit("try:\n    seen = $code\nexcept ToolError as e:\n    seen = [e.status, str(e)]\nseen");
}

sub fails {
    my ($call, $status, $message, $name) = @_;
    return has_fields($call->reply, { ok => true, 'result.0' => $status, 'result.1' => $message }, $name);
}

# The next tool call to reach the upstream, and its body.
sub take_call {
    my $socket = $upstream->accept or die "no tool call arrived\n";
    my $request = '';
    while ($request !~ /\r\n\r\n\{.*\}\z/s) {
        sysread $socket, $request, 4096, length $request or die "the tool call broke off\n";
    }
    return wantarray ? ($socket, $request =~ /(\{.*)/s) : $socket;
}

sub is_aborted {
    my ($socket, $name) = @_;
    $socket->blocking(0);
    return eventually $name, sub { (sysread($socket, my $byte, 1) // ($!{EAGAIN} ? 1 : 0)) == 0 };
}

sub answered_with {
    my ($tool, $response) = @_;
    my $call   = attempt("$tool()");
    my $socket = take_call();
    local $SIG{PIPE} = 'IGNORE';
    print {$socket} $response;
    close $socket;
    return $call;
}

fails(attempt('teapot()'),   418, 'Tool teapot failed with status 418: short and stout', 'a status, with the body');
fails(attempt('redirect()'), 302, qr/302/,                    'a redirect is not followed');
fails(attempt('down()'),     502, qr/Bad Gateway/,            'an upstream that is down');
fails(attempt('paged()'),    404, qr/404: pong/,              'an error page');
fails(attempt('closes()'),   502, qr/broke off/,              'return 444');
fails(attempt('loops()'),    500, qr/500/,                    'a rewrite cycle');
fails(attempt('nested()'),   403, qr/subrequest_not_allowed/, 'a location that runs code');
fails(attempt('larger()'),   502, qr/over 16m/,               'a file that is too large');
fails(attempt('teapot(a="x" * 2**20)'),  413, qr/413/,       'arguments over client_max_body_size');
fails(attempt('[limited(), limited()]'), 503, qr/503/,       'limit_req counts each call');
fails(attempt('stuck()'),                504, qr/timed out/, 'a delay by limit_req can time out');

is_json(attempt('[delayed(), delayed()]')->reply->{result}, [qw(small small)], 'or be waited for');
is(attempt('rescued()')->reply->{result}, 'pong', 'error_page can make a result of a failure');
is(attempt("len($_())")->reply->{result}, 16 << 20, "$_ gives the largest answer") for qw(largest threaded);

my $ok = "HTTP/1.1 200 OK\r\n";

for my $tool (qw(manual unbuffered)) {
    fails(answered_with($tool, "${ok}Content-Length: 9\r\n\r\n123"), 502, qr/broke off/, "$tool: a short body");
    fails(answered_with($tool, "${ok}Transfer-Encoding: chunked\r\n\r\n3\r\n123\r\n"),
        502, qr/broke off/, "$tool: no last chunk");
    fails(answered_with($tool, "$ok\r\n" . 'x' x (17 << 20)), 502, qr/over 16m/, "$tool: a body without end");
    is(answered_with($tool, "$ok\r\n123")->reply->{result}, 123, "$tool: a body that ends with the connection");
}

my $text = "\xe2\x82\xac" x 100_000;
fails(answered_with(manual => "HTTP/1.1 200 OK\r\n\r\n$_"), 502, qr/neither JSON nor UTF-8/, 'no byte is replaced')
    for "%P\xff\xfe", qq{"caf\xe9"}, "$text\xe2\x82";
is(answered_with(manual => "HTTP/1.1 200 OK\r\n\r\n$text")->reply->{result}, "\x{20ac}" x 100_000,
    'a character may lie across two steps of the check');

fails(answered_with(manual => "HTTP/1.1 500 No\r\n\r\n\xff" . 'x' x 1e6),
    500, qr/: \x{fffd}x{1023}\z/, "only the start of a failure's body is kept");

subtest 'a timeout' => sub {
    my $call   = attempt('hasty()');
    my $socket = take_call();
    print {$socket} "$ok\r\nstart";
    fails($call, 504, 'Tool hasty timed out after 200 ms', 'is an error');
    is_aborted($socket, 'and closes the upstream connection');
};

subtest 'calls from threads' => sub {
    my $call = $server->submit(<<~'END');
        from concurrent.futures import ThreadPoolExecutor
        list(ThreadPoolExecutor(8).map(lambda n: manual(n=n)["n"], range(8)))
        END
    my @open = map { [ take_call() ] } 1 .. 8;
    for my $open (reverse @open) {
        print { $open->[0] } "$ok\r\n$open->[1]";
        close $open->[0];
    }
    is_json($call->reply->{result}, [ 0 .. 7 ], 'are open together, and each gets its own answer');
};

subtest 'a run that ends with a call open' => sub {
    my $call = $server->submit(<<~'END');
        import os, threading
        threading.Thread(target=manual).start()
        unbuffered(last=True)
        os._exit(3)
        END
    my %sockets = map { reverse take_call() } 1 .. 2;
    print { $sockets{'{"last":true}'} } "${ok}Content-Length: 0\r\n\r\n";
    is($call->reply->{exitCode}, 3, 'is answered');
    is_aborted($sockets{'{}'}, 'and aborts the call');
};

subtest 'a client that leaves with a call open' => sub {
    my $call   = $server->submit('manual()');
    my $socket = take_call();
    $call->disconnect;
    is_aborted($socket, 'aborts the call');
};

has_fields(
    $server->run('import os, threading, time; threading.Thread(target=threaded).start(); time.sleep(0.003); os._exit(0)'),
    { ok => true },
    'a run may end while a thread of nginx reads for it'
);

SKIP: {
    skip 'a sanitizer keeps what is freed', 2 if $ENV{TEST_SANITIZER};

    my ($worker) = $server->workers;
    my $peak = sub { (read_file("/proc/$worker/status") =~ /^VmHWM:\s+(\d+)/m)[0] };
    my $before = $peak->();
    is($server->run('sum(len(megabyte()) for _ in range(256))')->{result}, 256 << 20, 'many large answers');
    cmp_ok($peak->() - $before, '<', 64 << 10, 'do not pile up in the worker');
}

done_testing;
