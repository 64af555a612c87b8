#!/usr/bin/perl

# The fields of a request, and the refusal of bad ones.

use v5.30;
use warnings;

use Test::Miniapp;

run_blocks(location => 'miniapp_tools read json_parse; miniapp_limit time=20s;');
done_testing;

__DATA__

=== a reply is JSON that is not to be cached
--- code: 6 * 7
--- result: 42
--- response_headers
Content-Type: application/json; charset=utf-8
Cache-Control: no-store

=== the Content-Type does not matter
--- code: 1
--- more_headers
Content-Type: text/plain; charset=latin1
--- result: 1

=== escapes in the code and in names are decoded
--- body: {"\u0063ode": "x = '\u00e9\ud83d\ude00'\n[ord(c) for c in x]"}
--- result: [233, 128512]

=== a byte order mark does not shift params and stdin
--- body eval: qq(\xef\xbb\xbf {"params": [1], "stdin": "in", "code": "[params, input()]"}\r\n)
--- result: [[1], "in"]

=== numbers in params are not rewritten
--- body: {"code": "repr(params)", "params": [0.1, 123456789012345678901234567890]}
--- result: "[0.1, 123456789012345678901234567890]"

=== null means absent
--- body
{"code": "params", "params": null, "stdin": null, "language": null, "tools": null, "timeoutMs": null,
 "files": null, "session": null, "format": null}
--- reply: {"ok": true, "result": null}

=== a language has aliases, in any case
--- code: 1
--- fields: {"language": "PY"}
--- result: 1

=== timeoutMs lowers the limit
--- code: while True: pass
--- fields: {"timeoutMs": 50}
--- reply: {"status": "timeout"}
--- reply_like
error: 50 ?ms

=== a timeoutMs of any size is clamped
--- body: {"code": "1", "timeoutMs": 100000000000000000000000000}
--- result: 1

=== a timeoutMs may be written as a float
--- body: {"code": "1", "timeoutMs": 1.5e4}
--- result: 1

=== a refusal is JSON too
--- body: {"code": " \n\t"}
--- error_code: 400
--- response_headers
Content-Type: application/json; charset=utf-8
Cache-Control: no-store
--- reply: {"ok": false, "errorCode": "code_required", "error": "Code is required."}

=== code is required
--- body: {"code": null}
--- error_code: 400
--- reply: {"errorCode": "code_required"}

=== an empty body
--- request: POST /mini-apps/demo/exec
--- error_code: 400
--- reply: {"errorCode": "invalid_json"}

=== a syntax error has its line and column
--- body eval: qq({"code": "1",\n  "params": [1, 2,]})
--- error_code: 400
--- reply: {"errorCode": "invalid_json"}
--- reply_like
error: line 2, column 19

=== text after the object
--- body: {"code": "1"} {}
--- error_code: 400
--- reply: {"errorCode": "invalid_json"}

=== invalid UTF-8
--- body eval: qq({"code": "\xff"})
--- error_code: 400
--- reply: {"errorCode": "invalid_json"}

=== nesting up to the cap
--- body eval: '{"code": "1", "params": ' . '[' x 255 . ']' x 255 . '}'
--- result: 1

=== nesting beyond it
--- body eval: '{"code": "1", "params": ' . '[' x 256 . ']' x 256 . '}'
--- error_code: 400
--- reply_like
error: 256

=== not an object
--- body: ["1"]
--- error_code: 400
--- reply: {"errorCode": "invalid_body"}

=== a repeated field is named
--- body: {"code": "1", "code": "2"}
--- error_code: 400
--- reply_like
error: code

=== an unknown field is named
--- body: {"code": "1", "cod\"e": 1}
--- error_code: 400
--- reply eval: { errorCode => 'unknown_field', error => qr/^Unknown field "cod"e"[.] The fields are code, .*timeoutMs/ }

=== a long name is cut between characters
--- body eval: '{"x' . "\xc3\xa9" x 500 . '": 1}'
--- error_code: 400
--- reply eval: { error => qr/^Unknown field "x\x{e9}{39}"[.]/ }

=== code of the wrong type
--- body: {"code": ["1"]}
--- error_code: 400
--- reply: {"errorCode": "invalid_field", "error": "The field \"code\" must be a string."}

=== stdin of the wrong type
--- body: {"code": "1", "stdin": 1}
--- error_code: 400
--- reply: {"error": "The field \"stdin\" must be a string."}

=== a language of the wrong type
--- body: {"code": "1", "language": 3}
--- error_code: 400
--- reply: {"error": "The field \"language\" must be a string."}

=== an unknown language
--- body: {"code": "1", "language": "cobol"}
--- error_code: 400
--- reply: {"errorCode": "unsupported_language"}
--- reply_like
error: "cobol".*python

=== tools that are no array
--- body: {"code": "1", "tools": "read"}
--- error_code: 400
--- reply: {"error": "The field \"tools\" must be an array of strings."}

=== tools that are no strings
--- body: {"code": "1", "tools": ["read", null]}
--- error_code: 400
--- reply: {"errorCode": "invalid_field"}

=== a tool outside the allowlist
--- body: {"code": "1", "tools": ["read", "read_json"]}
--- error_code: 403
--- reply: {"errorCode": "tool_not_allowed", "error": "Tool not allowed: read_json"}

=== a timeoutMs of zero
--- body: {"code": "1", "timeoutMs": 0}
--- error_code: 400
--- reply: {"error": "The field \"timeoutMs\" must be a positive integer."}

=== a timeoutMs with a fraction
--- body: {"code": "1", "timeoutMs": 1.5}
--- error_code: 400

=== a timeoutMs in quotes
--- body: {"code": "1", "timeoutMs": "100"}
--- error_code: 400

=== an unknown format
--- body: {"code": "1", "format": "xml"}
--- error_code: 400
--- reply: {"error": "The field \"format\" must be \"json\", \"csv\" or \"markdown\"."}

=== a format of the wrong type
--- body: {"code": "1", "format": 1}
--- error_code: 400
--- reply: {"errorCode": "invalid_field"}

=== small fields have a bound of their own
--- body eval: '{"code": "1", "tools": [' . '"read",' x 20_000 . '"read"]}'
--- error_code: 413
--- reply eval: { errorCode => 'body_too_large', error => qr/^The field "tools" is too large/ }

=== another method
--- request
PUT /mini-apps/demo/exec
{"code": "1"}
--- error_code: 405
--- response_headers
Allow: GET, HEAD, POST
--- reply: {"errorCode": "method_not_allowed"}

=== a refusal leaves the connection usable
--- pipelined_requests eval
[map { "$_ /mini-apps/demo/exec\n" . '{"code": "6 * 7"}' } qw(PUT POST POST)]
--- error_code eval: [405, 200, 200]
--- result: 42

=== a session where they are off
--- body: {"code": "1", "session": "a"}
--- error_code: 400
--- reply: {"errorCode": "sessions_off"}

=== nor can one be deleted there
--- request: DELETE /mini-apps/demo/exec?session=a
--- error_code: 400
--- reply: {"errorCode": "sessions_off"}

=== so DELETE is just another method
--- request: DELETE /mini-apps/demo/exec
--- error_code: 405

=== the longest session name
--- location: miniapp_sessions on;
--- body eval: '{"code": "1", "session": "' . 'aZ09._-x' x 8 . '"}'
--- reply eval: { 'session.name' => 'aZ09._-x' x 8 }

=== DELETE decodes it, and finds it among other arguments
--- location: miniapp_sessions on;
--- request eval: 'DELETE /mini-apps/demo/exec?a=b&session=' . 'aZ09%2E_-x' x 8 . '&c'
--- reply: {"ok": true}

=== bad session names
--- location: miniapp_sessions on;
--- pipelined_requests eval
[map { qq(POST /mini-apps/demo/exec\n{"code": "1", "session": "$_"}) } '', 'a/b', 'a\u0000', '\u00e9', 'x' x 65]
--- error_code eval: [(400) x 5]
--- reply: {"errorCode": "invalid_session"}

=== a session of the wrong type
--- location: miniapp_sessions on;
--- body: {"code": "1", "session": 1}
--- error_code: 400
--- reply: {"error": "The field \"session\" must be a string."}

=== DELETE needs a session name
--- location: miniapp_sessions on;
--- pipelined_requests eval: [map { "DELETE /mini-apps/demo/exec$_" } '', '?session=', '?session=a%00']
--- error_code eval: [(400) x 3]
--- reply: {"errorCode": "invalid_session"}

=== with sessions, it is among the methods
--- location: miniapp_sessions on;
--- request: PUT /mini-apps/demo/exec
--- error_code: 405
--- response_headers
Allow: GET, HEAD, POST, DELETE

=== error_page does not replace a refusal
--- config: error_page 400 401 403 405 = /ping;
--- body: {
--- error_code: 400
--- reply: {"errorCode": "invalid_json"}
