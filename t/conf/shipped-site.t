#!/usr/bin/perl

# The shipped conf/site.conf, conf/proxy.conf and conf/audit.conf, together in one nginx.

use v5.30;
use warnings;

use Digest::SHA qw(sha256_hex);
use File::Temp ();
use IO::Socket::INET ();
use Test::Miniapp;
use Test::Miniapp::Events;
use Test::Miniapp::Gate qw(gated has_started release);
use Test::Miniapp::Shipped qw(shipped users login);

my $EXEC      = '/mini-apps/demo/exec';
my $WHO       = 'import os; os.environ["CALLER"]';
my $BIG       = { code => 'len(params)', params => 'x' x 3_000_000 };
my @ODD_NAMES = (qq{q"uo\\te}, "zo\xc3\xab \xe2\x82\xac\xf0\x9f\x99\x82");

my %COOKIES = (
    'id=1' => [ 'X-User' => 'ada', 'X-Workspace' => 'acme', 'X-Role' => 'admin' ],
    'id=2' => [ 'X-User' => 'bob', 'X-Workspace' => 'acme', 'X-Role' => 'read' ],
    'id=3' => [],
);

sub site {
    my ($request) = @_;
    return Test::Miniapp::Backend::echo($request) if $request->uri->path ne '/whoami';

    my $cookie = $request->header('Cookie') // '';
    return (500, [], '') if $cookie eq 'id=broken' || $request->header('X-User');
    return $COOKIES{$cookie} ? (200, $COOKIES{$cookie}, '') : (401, [], '');
}

my $keys = File::Temp->newdir;
my $said = qx{cd $keys && openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 \\
    -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout tls.key -out tls.crt 2>&1};
die "openssl: $said" if $?;

my $server = start_server(
    gated(
        backend => \&site,
        files   => { users => users(qw(ada bob eve), @ODD_NAMES), map { $_ => read_file("$keys/$_") } qw(tls.key tls.crt) },
        http_config => join "\n",
        'access_log off; miniapp_user nobody; miniapp_env CALLER $http_x_user; miniapp_heartbeat 100ms;',
        shipped('site.conf',  8080 => '@PORT2@', 3000 => 'SITE') =~ s/127[.]0[.]0[.]1:SITE/\@BACKEND\@/r,
        shipped('proxy.conf', 8443 => '@PORT3@', 8081 => '@PORT4@'),
        shipped('audit.conf', 8080 => '@PORT5@'),
    )
);

sub call {
    my ($port, $method, $uri, $body, %headers) = @_;
    return Test::Miniapp::Call->new($server->port($port), $method, $uri, \%headers, $body && to_json($body));
}

subtest 'beside a site' => sub {
    my $run = sub { call(2, POST => $EXEC, { code => shift, session => 's' }, @_) };
    my %forged = ('X-User' => 'ada', 'X-Workspace' => 'acme', 'X-Role' => 'admin', login('ada'));

    has_fields(call(2, POST => '/shop?a=1', [1])->reply, { uri => '/shop?a=1', body => '[1]' }, 'the site works');
    is(call(2, GET => $_)->status, 404, "$_ is not served") for '/_whoami', '/mini-apps/demo/other';

    has_fields($run->('mine = 42', Cookie => 'id=1')->reply, { ok     => true }, 'a cookie runs code');
    has_fields($run->('mine',      Cookie => 'id=1')->reply, { result => 42 },   'as its user');
    has_fields($run->('mine', Cookie => 'id=2', %forged)->reply, { error => qr/NameError/ }, 'whatever it claims');
    is($run->('1', %forged)->status, 401, 'headers alone do not log in');
    is($run->('1', %forged, Cookie => 'id=3')->status, 401, 'nor fill in for an answer without a user');
    is($run->('1', Cookie => 'id=broken')->status, 500, 'nothing runs while the site fails');
    has_fields(call(2, POST => $EXEC, $BIG, Cookie => 'id=1')->reply, { result => 3_000_000 }, 'a big body passes');

    my @add = (2, POST => '/mini-apps/sandboxes', { name => 'etl', language => 'python' });
    is(call(@add, Cookie => 'id=2', %forged)->status, 403, 'a role cannot be forged');
    my $id = call(@add, Cookie => 'id=1')->reply->{sandbox}{id};
    has_fields(
        call(2, GET => "/mini-apps/sandboxes/$id", undef, Cookie => 'id=2', 'X-Workspace' => 'other')->reply,
        { 'sandbox.name' => 'etl' },
        'nor a workspace'
    );

    my $listed    = 'https://apps.example.com';
    my $preflight = call(2, OPTIONS => $EXEC, undef, Origin => $listed, 'Access-Control-Request-Method' => 'POST');
    is($preflight->status, 204, 'a preflight needs no cookie');
    is($_->header('Access-Control-Allow-Origin'), $listed, 'the page may read a ' . $_->status)
        for $preflight, $run->('1', Origin => $listed), $run->('1', Origin => $listed, Cookie => 'id=1');
    is($run->('1', Origin => 'https://other.example', Cookie => 'id=1')->status, 403, 'another page is refused');
};

subtest 'behind a proxy' => sub {
    my $origin = 'https://127.0.0.1:' . $server->port(3);
    my @tls    = ('--http2', '--cacert', "$keys/tls.crt");
    my @bob    = (@tls, '-u', 'bob:secret');

    # The reply's fields, with "http" as "VERSION STATUS".
    my $post = sub {
        my ($url, $fields, @options) = @_;
        my $body = write_file("$keys/body", to_json($fields));
        open my $curl, '-|', qw(curl -s --noproxy * -m 60 -w), '\n%{http_version} %{http_code}', '--data-binary',
            "\@$body", @options, "$url$EXEC"
            or die "curl: $!";
        chomp(my @lines = <$curl>);
        close $curl;
        return { http => $lines[-1], $lines[0] =~ /^[{]/ ? from_json($lines[0])->%* : () };
    };
    my $who    = { code => $WHO };
    my @forged = map { ('-H', $_) } 'X-User: ada', 'x-user: ada', 'X_User: ada';

    my @hostless = (qw(--http1.0 --no-alpn -H Host: --request-target), "$origin$EXEC");

    has_fields($post->($origin, $who, @bob, @forged), { http => '2 200', result => 'bob' }, 'the user is who logged in');
    has_fields($post->($origin, $who, @tls, @forged), { http => '2 401' }, 'the header alone is nobody');
    has_fields(
        $post->('http://127.0.0.1:' . $server->port(4), $who, qw(--interface 127.0.0.2), @forged),
        { http => '1.1 403' },
        'only the proxy reaches the server behind'
    );
    has_fields($post->($origin, $who, @bob, '-H', "Origin: $origin"), { ok => true }, 'its own pages may call');
    has_fields($post->($origin, $who, @bob, '-H', "Origin: $_"), { errorCode => 'origin_not_allowed' }, "$_ may not")
        for 'https://127.0.0.1', 'https://other.example';
    has_fields(
        $post->($origin, $who, @bob, @hostless, '-H', "Origin: $origin"),
        { ok => true },
        'also with the host elsewhere than in a Host header, as in HTTP/3'
    );
    has_fields($post->($origin, $BIG, @bob), { result => 3_000_000 }, 'a big body passes');
    has_fields(
        $post->($origin, { code => 'open("big", "wb").write(bytes(3_000_000))' }, @bob),
        { 'artifacts.0.content' => sub { length shift == 4_000_000 } },
        'and a big reply'
    );
    has_fields(
        $post->($origin, { code => 'while True: pass', timeoutMs => 100 }, @bob),
        { http => '2 200', status => 'timeout' },
        "a time limit is the module's reply"
    );

    my ($patience) = read_file('conf/proxy.conf') =~ /proxy_read_timeout +(\d+)s/;
    my $limits = call(4, GET => $EXEC, undef, 'X-User' => 'bob')->reply->{limits};
    cmp_ok($patience, '>', 30 + $limits->{timeMs} / 1000, 'which the proxy outwaits');

    my $waiting = sub {
        my ($name) = @_;
        return { code => <<~"END" };
            import os, time
            print('early', flush=True)
            open('/gate/$name.started', 'x').close()
            while not os.path.exists('/gate/$name.released'):
                time.sleep(0.01)
            END
    };
    my $stream = Test::Miniapp::Events->new("$origin$EXEC", $waiting->('stream'), @bob);
    like($stream->head, qr{^HTTP/2 200}, 'a stream starts');
    has_fields($stream->next_event, { 0 => 'stdout', '1.text' => qr/^early/ }, 'output arrives while the code runs');
    1 while $stream->next_block->[0] ne ':';
    release($server, 'stream');
    has_fields(($stream->rest)[-1], { 0 => 'result', '1.ok' => true }, 'then heartbeats, and the result');

    for my $accept (qw(application/json text/event-stream)) {
        my $name = $accept =~ tr{/}{-}r;
        my $code = "import fcntl; held = open('/gate/$name.lock', 'w'); fcntl.flock(held, fcntl.LOCK_EX)\n";
        my @curl = (qw(curl -s --noproxy * -o /dev/null), @bob, '-H', "Accept: $accept", "$origin$EXEC");
        my $pid  = open my $curl, '-|', @curl, '-d', to_json({ code => $code . $waiting->($name)->{code} })
            or die "curl: $!";
        my $is_running = sub { system 'flock', '-n', $server->path("gate/$name.lock"), 'true' };
        wait_until 'the code runs', sub { has_started($server, $name) };
        ok($is_running->(), "a run for $accept is in flight");
        kill KILL => $pid;
        close $curl;
        eventually 'and a disconnect cancels it', sub { !$is_running->() };
    }
};

subtest 'a rate and an audit log' => sub {
    my $count = 0;

    # The line that the latest request left. from_json dies of one that is not JSON in UTF-8.
    my $logged = sub {
        $count++;
        return from_json(wait_until 'it is logged', sub { (split /^/, read_file($server->path('audit.log')))[ $count - 1 ] });
    };
    my $run = sub {
        my ($fields, @login) = @_;
        my $call = call(5, POST => $EXEC, $fields, login(@login));
        $call->response;
        return { $logged->()->%*, retry => $call->header('Retry-After'), body => $call->body };
    };
    my $code = { code => '6 * 7' };

    has_fields(
        $run->($code, 'ada'),
        {   user          => 'ada',
            authenticated => true,
            uri           => $EXEC,
            status        => '200',
            runStatus     => 'ok',
            language      => 'python',
            codeSha256    => sha256_hex('6 * 7'),
            runSeconds    => qr/^\d+[.]\d{3}$/,
        },
        'a run is logged'
    );
    has_fields($run->({}, 'ada'), { status => '400', runStatus => '' }, 'and a refusal');

    for my $name (@ODD_NAMES) {
        utf8::decode(my $text = $name);
        has_fields($run->($code, $name), { user => $text, runStatus => 'ok' }, "the user $text");
    }
    has_fields($run->($code, "a\n\e\"}"), { user => "a\n\e\"}", authenticated => false }, 'control characters');
    has_fields($run->($code, $_), { user => '(not UTF-8)', status => '401' }, 'the bytes ' . unpack 'H*', $_)
        for "a\xff", "\xc3", "\xc0\x80", "\xed\xa0\x80", "\xf4\x90\x80\x80";

    for ([ "GET /\xff\" HTTP/1.0", '404' ], [ "\xff\x01 nonsense", '400' ],
        [ "POST $EXEC HTTP/1.0\r\nContent-Length: 99999999", '413' ])
    {
        my ($head, $status) = @$_;
        my $socket = IO::Socket::INET->new('127.0.0.1:' . $server->port(5)) or die "connect: $!";
        print {$socket} "$head\r\n\r\n";
        readline $socket;
        close $socket;
        has_fields($logged->(), { status => $status, user => '', authenticated => false }, "nginx's own $status");
    }

    is(scalar(grep { $run->($code, bob => 'wrong')->{status} == 401 } 1 .. 40), 40, 'wrong passwords are refused');
    has_fields($run->($code, 'bob'), { runStatus => 'ok', rateLimit => 'PASSED' }, "and spend none of the user's rate");

    my $refused = wait_until 'eve is refused', sub { my $line = $run->({}, 'eve'); $line->{status} ne '400' && $line };
    has_fields(
        $refused,
        {   user      => 'eve',
            status    => '429',
            rateLimit => 'REJECTED',
            retry     => '1',
            body      => sub { from_json(shift)->{errorCode} eq 'rate_limited' },
        },
        'a user who is too fast gets 429'
    );
    has_fields($run->($code, 'ada'), { runStatus => 'ok' }, 'and others do not');
};

done_testing;
