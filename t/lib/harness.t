#!/usr/bin/perl

# The harness itself: every kind of section passes when it should, and fails when it should.

use v5.30;
use warnings;

use Test2::API qw(intercept);
use Test::Miniapp;

local $Test::Miniapp::Util::EVENTUALLY = 0.1;

sub assertions {
    my ($code) = @_;
    return map { $_->facet_data->{assert} // () } intercept(sub { $code->() })->@*;
}

sub fails {
    my ($code) = @_;
    return scalar grep { !$_->{pass} } assertions($code);
}

my $config = <<'END';
    location = /json {
        add_header X-Colour red;
        return 200 '{"status": "ok", "result": [1, "2"], "usage": {"cpuMs": 3}, "table": null}';
    }
    location = /failed  { return 200 '{"status": "error", "result": 1}'; }
    location = /missing { root @ROOT@; }
    location /files/    { root @ROOT@; }
    location = /echo    { proxy_pass http://@BACKEND@; }
END

# The first word of a block's name says what should become of it.
my %verdicts;
for my $assertion (assertions(sub { run_blocks(config => $config) })) {
    my ($block, $check) = split / - /, $assertion->{details}, 2;
    $verdicts{$block} //= 'passes';
    next if $assertion->{pass};
    $verdicts{$block} = $check =~ /section|exclude each other/ ? 'refuses' : 'fails';
}
is($verdicts{$_}, (split ' ')[0], $_) for map { $_->name } Test::Base::blocks();

for my $line ('[alert] 1#1: oops', '[emerg] 1#1: oops', '==1==ERROR: AddressSanitizer: SEGV',
    'a.c:1:2: runtime error: shift')
{
    my $log_it = sub {
        my $server = start_server();
        $server->stop;
        write_file($server->path('error.log'), "$line\n");
    };
    is(fails($log_it), 1, "a suite fails on $line");
}
is(fails(sub { start_server() }), 0, 'a healthy server fails nothing');

is(fails(sub { has_fields({ a => 1 }, { a => sub { $_[0] > 1 } }, 'x') }), 1, 'a predicate can fail');
is(fails(sub { has_fields({}, { a => sub {1} }, 'x') }), 1, 'and does for an absent field');
is(fails(sub { has_fields({ a => 'absent' }, { a => absent }, 'x') }), 1, 'the word is not absence');
is(fails(sub { is_json(1, '1', 'x') }), 1, 'is_json tells a number from a string');

done_testing;

__DATA__

=== passes with every expectation of a response
--- uri: /json
--- error_code: 200
--- response_headers
X-Colour: red
!X-Shape
--- response_body_like: "cpuMs"
--- result: [1, "2"]
--- reply: {"usage.cpuMs": 3, "result.1": "2", "table": null}
--- absent: error result.2 usage.wallMs table.columns
--- reply_like
status: ^ok$
--- access_log: GET /json
--- no_error_log: open()

=== passes with a line in the error log
--- request: GET /missing
--- error_code: 404
--- error_log: /missing" failed

=== fails on a log line of an earlier block
--- uri: /json
--- error_log: /missing" failed

=== fails on no_error_log
--- uri: /missing
--- error_code: 404
--- no_error_log: open()

=== fails on access_log
--- uri: /json
--- access_log: POST /json

=== passes code, fields, user and headers to nginx
--- uri: /echo
--- user: bob
--- more_headers: X-Shape: round
--- code: "é"
--- fields: {"stdin": "x"}
--- reply eval
{ method => 'POST', 'headers.x-user' => 'bob', 'headers.x-shape' => 'round',
  body => qq({"code":"\\"\x{e9}\\"","stdin":"x"}) }

=== passes a body untouched
--- uri: /echo
--- body eval: " {\n"
--- reply: {"body": " {\n"}

=== passes pipelined requests
--- pipelined_requests eval: ['GET /ping', 'GET /ping']
--- error_code eval: [200, 200]
--- response_body eval: ['pong', 'pong']

=== passes a raw request
--- raw_request eval: "GET /ping HTTP/1.0\r\n\r\n"
--- response_body: pong

=== fails on a status other than 200
--- uri: /missing

=== fails on error_code
--- uri: /json
--- error_code: 400

=== fails on response_headers
--- uri: /json
--- response_headers: X-Colour: blue

=== fails on a header that should be absent
--- uri: /json
--- response_headers: !X-Colour

=== fails on response_headers_like
--- uri: /json
--- response_headers_like: X-Colour: b.*

=== fails on response_body
--- uri: /ping
--- response_body: ping

=== fails on response_body_like
--- uri: /ping
--- response_body_like: ^ping

=== fails on a result of another type
--- uri: /json
--- result: [1, 2]

=== fails on the result of a failed run
--- uri: /failed
--- result: 1

=== fails on reply
--- uri: /json
--- reply: {"usage.cpuMs": 4}

=== fails on a reply that is not JSON
--- uri: /ping
--- absent: error

=== fails on null for an absent field
--- uri: /json
--- reply: {"error": null}

=== fails on null for an absent element
--- uri: /json
--- reply: {"result.2": null}

=== fails on absent for a null field
--- uri: /json
--- absent: table

=== fails on reply_like
--- uri: /json
--- reply_like: status: ^error

=== fails on reply_like for an absent field
--- uri: /json
--- reply_like: error: .*

=== refuses an unknown section
--- uri: /json
--- resutl: 1

=== refuses a repeated section
--- uri: /json
--- error_code: 400
--- error_code: 200

=== refuses an empty expectation
--- uri: /json
--- error_log

=== refuses sections that exclude each other
--- uri: /ping
--- response_body: pong
--- response_body_like: ping

=== passes with files and configuration of its own
--- http_config: map $uri $colour { default green; }
--- config: add_header X-Colour $colour;
--- user_files
>>> files/a.txt
one
--- uri: /files/a.txt
--- response_headers_like: X-Colour: gr.*
--- response_body
one

=== passes on the expected config_error
--- location: nonsense on;
--- config_error: unknown directive "nonsense"

=== fails on another config_error
--- main_config: nonsense on;
--- config_error: unknown directive "other"

=== fails on config_error for a valid configuration
--- config_error: successful
