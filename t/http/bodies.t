#!/usr/bin/perl

# Bodies in memory, in a file, in chunks and over HTTP/2, and those that are too large.

use v5.30;
use warnings;

use Test::Miniapp;
use Digest::MD5 qw(md5_hex);
use IO::Socket::INET ();

my $server = start_server(
    location => '',
    config   => <<~'END',
        listen 127.0.0.1:@PORT2@ http2;
        client_max_body_size 16m;
        error_page 400 413 = /ping;
        miniapp_limit output=8m;
        miniapp_origins https://app.example;
        miniapp_define_tool ping /ping;
        miniapp_tools ping;
        location = /default  { miniapp_exec; }
        location = /memory   { miniapp_exec; client_body_buffer_size 16m; }
        location = /file     { miniapp_exec; client_body_in_file_only clean; }
        location = /small    { miniapp_exec; client_max_body_size 1k; }
        location = /sendfile { miniapp_exec; sendfile on; }
        location = /gzip     { miniapp_exec; gzip on; gzip_types application/json; }
        END
);

my %WAYS = (
    'with a length'            => [ 1, '--http1.1' ],
    'in chunks'                => [ 1, '--http1.1', '-H', 'Transfer-Encoding: chunked' ],
    'over HTTP/2'              => [ 2, '--http2-prior-knowledge' ],
    'over HTTP/2, of any size' => [ 2, '--http2-prior-knowledge', '-H', 'Transfer-Encoding: chunked' ],
);

# Returns the response's head, and its decoded body.
sub post {
    my ($way, $uri, $fields, @extra) = @_;
    my ($port, @options) = ($WAYS{$way}->@*, @extra);
    my ($body, $head) = map { $server->path($_) } qw(body.json head.txt);
    write_file($body, to_json($fields));

    open my $curl, '-|', qw(curl -s --noproxy * -m 60 -H X-User:ada -H Expect:), @options, '-D', $head,
        '--data-binary', "\@$body", 'http://127.0.0.1:' . $server->port($port) . $uri
        or die "curl: $!\n";
    my $reply = do { local $/ = undef; <$curl> };
    close $curl;
    return (read_file($head), eval { from_json($reply) } // $reply);
}

sub raw {
    my ($request) = @_;
    my $socket = IO::Socket::INET->new('127.0.0.1:' . $server->port) or die "connect: $!\n";
    print {$socket} $request =~ s/\n/\r\n/gr;
    return $socket;
}

# The answer to an HTTP/2 request that is never ended. nginx resets such a stream once it has
# answered, and curl 7 may then drop the answer.
sub unfinished_stream {
    my ($uri, $body, @headers) = @_;
    my ($DATA, $HEADERS, $SETTINGS, $END_HEADERS) = (0, 1, 4, 4);
    my $frame = sub {
        my ($type, $flags, $stream, $payload) = @_;
        return pack 'NCNa*', length($payload) << 8 | $type, $flags, $stream, $payload;
    };
    push @headers, 'x-user' => 'ada';
    unshift @headers, ':method' => 'POST', ':scheme' => 'http', ':path' => $uri, ':authority' => 'localhost';
    my $block = pack '(x C/a C/a)' . @headers / 2, @headers;

    my $socket = IO::Socket::INET->new('127.0.0.1:' . $server->port(2)) or die "connect: $!\n";
    print {$socket} "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", $frame->($SETTINGS, 0, 0, ''),
        $frame->($HEADERS, $END_HEADERS, 1, $block), $frame->($DATA, 0, 1, $body);

    while (read $socket, my $head, 9) {
        my $size_and_type = unpack 'N', $head;
        read $socket, my $payload, $size_and_type >> 8;
        return from_json($payload) if ($size_and_type & 0xff) == $DATA;
    }
    return 'no answer';
}

# Every field spans many steps, and has escapes and wide characters wherever a step ends.
sub request_of_size {
    my ($size) = @_;
    my $text = "\x{1F600}\t\x{e9}\"x" x ($size / 36);
    my $code = <<~"END";
        import hashlib, sys
        texts = ['''$text''', params['text'], sys.stdin.read()]
        [hashlib.md5(text.encode()).hexdigest() for text in texts]
        END
    utf8::encode(my $bytes = $text);
    return ({ code => $code, params => { text => $text }, stdin => $text }, [ (md5_hex($bytes)) x 3 ]);
}

for my $way (sort keys %WAYS) {
    for my $case ([ '/default', 100 ], [ '/default', 5000 ], [ '/default', 2e6 ], [ '/memory', 2e6 ], [ '/file', 100 ]) {
        my ($uri,    $size)   = @$case;
        my ($fields, $hashes) = request_of_size($size);
        has_fields((post($way, $uri, $fields))[1], { result => $hashes }, "$size bytes to $uri $way");
    }
}

for my $way ('with a length', 'in chunks') {
    my ($head, $reply) = post($way, '/small', { code => '#' x 2000 }, '-H', 'Origin: https://app.example');
    like($head, qr{\AHTTP/\S+ 413 .*^content-type: application/json; charset=utf-8\r$}ims, "413 $way");
    like($head, qr{^access-control-allow-origin: https://app[.]example\r$}im, 'that a browser may read');
    has_fields($reply, { ok => false, errorCode => 'body_too_large', error => qr/1024 bytes/ }, 'with the limit');
}

for my $length ([ 'content-length' => 2000 ], []) {
    has_fields(unfinished_stream('/small', '#' x 2000, @$length),
        { errorCode => 'body_too_large' }, "413 over HTTP/2 (@$length)");
}

has_fields((post('over HTTP/2', '/default', { code => 'ping()' }))[1], { result => 'pong' }, 'a tool over HTTP/2');

for my $case ([ 'with a length', '/default' ], [ 'with a length', '/sendfile' ], [ 'over HTTP/2', '/sendfile' ]) {
    my (undef, $reply) = post(@$case, { code => 'print("x" * 3_000_000)' });
    is(length $reply->{stdout}, 3_000_001, "a large reply from $case->[1] $case->[0]");
}

my ($head, $reply) = post('with a length', '/gzip', { code => '"x" * 3_000_000' }, '--compressed');
like($head, qr/^content-encoding: gzip/im, 'gzip_types matches the reply');
is(length $reply->{result}, 3_000_000, 'which arrives whole');

my $start  = "POST /default HTTP/1.1\nHost: localhost\nX-User: ada\nConnection: close\n";
my $socket = raw("${start}Transfer-Encoding: chunked\n\nzz\n");
like(join('', <$socket>), qr{\AHTTP/1.1 400 .*"errorCode":"invalid_body"}s, 'a malformed chunk');

$socket = raw(qq(${start}Content-Length: 17\n\n{"code":));
is($server->run('1')->{result}, 1, 'a stalled body holds nobody up');
print {$socket} ' "6 * 7"}';
like(join('', <$socket>), qr/"result":\s*42\b/, 'and is served once it is whole');

my $large = to_json({ code => '1', params => [ (1) x 2e6 ] });
close raw("${start}Content-Length: @{[ length $large ]}\n\n$large");
eventually 'a client may leave while its body is parsed', sub { $server->access_log =~ / 499 / };

done_testing;
