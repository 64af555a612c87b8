#!/usr/bin/perl

# The allowlist, and tools that locations serve.

use v5.30;
use warnings;

use Test::Miniapp;

my %URIS = (
    echo     => '/echo?fixed=1',
    secret   => '/echo',
    read     => '/text',
    checked  => '/args schema=checked.json',
    text     => '/text',
    empty    => '/empty',
    file     => '/file',
    included => '/included',
    leak     => '/leak',
    args     => '/args',
    api      => '/api',
    moved    => '/moved',
);

run_blocks(
    files => {
        'checked.json' => '{"properties": {"userId": {"type": "integer"}}}',
        'large.json'   => "\xef\xbb\xbf" . to_json([ 1 .. 200_000 ]),
        'page.html'    => '[<!--# include virtual="/one" -->, 2]',
    },
    config => join("\n", map {"miniapp_define_tool $_ $URIS{$_};"} sort keys %URIS) . <<~'END',
        sendfile on;
        gzip on;  gzip_types *;  gzip_min_length 0;
        location = /echo     { internal; proxy_pass http://@BACKEND@; }
        location = /text     { internal; return 200 "{not JSON"; }
        location = /empty    { internal; return 204; }
        location = /file     { internal; alias @ROOT@/large.json; }
        location = /included { internal; alias @ROOT@/page.html; ssi on; ssi_types *; }
        location = /one      { internal; return 200 1; }
        location = /moved    { internal; try_files /nowhere /echo; }
        location = /leak {
            internal;
            uninitialized_variable_warn off;
            return 200 "$http_cookie$cookie_k$http_authorization$remote_user$args$arg_q$kept|$request_uri|$remote_addr";
        }
        location = /args { internal; return 200 "<$miniapp_arg_a|$miniapp_arg_userId>"; }
        location = /api {
            internal;
            proxy_method GET;
            proxy_pass_request_body off;
            proxy_set_header Content-Length "";
            proxy_pass http://@BACKEND@/items/$miniapp_arg_id;
        }
        END
    location => join(' ', 'miniapp_tools json_parse', grep { $_ ne 'secret' } sort keys %URIS) . <<~'END',
        ;
        set $kept "$http_cookie$cookie_k$http_authorization$remote_user$args$arg_q$request_uri";
        END
);
done_testing;

__DATA__

=== a location gets the arguments, the identity, and none of the caller's headers
--- more_headers
Cookie: k=v
Authorization: Basic Ym9iOnNlY3JldA==
Accept-Encoding: identity
X-Miniapp-User: root
--- code
import json
seen = echo(a=[1, "é"])
[seen["method"], seen["uri"], json.loads(seen["body"]), sorted(seen["headers"].keys() - {"connection"}),
 [seen["headers"]["x-miniapp-" + name] for name in ("user", "app", "workspace")]]
--- result
["POST", "/echo?fixed=1", {"a": [1, "\u00e9"]},
 ["content-length", "content-type", "host", "x-miniapp-app", "x-miniapp-user", "x-miniapp-workspace"],
 ["ada", "demo", "ada"]]

=== nor the caller's variables, though nginx has cached them
--- uri: /mini-apps/demo/exec?q=private
--- more_headers
Cookie: k=v
Authorization: Basic Ym9iOnNlY3JldA==
--- code: leak()
--- result: "|/leak|127.0.0.1"

=== an answer that is not JSON is a string
--- code: [text(), empty()]
--- result: ["{not JSON", ""]

=== a defined tool replaces a built-in one
--- code: read(anything=1)
--- result: "{not JSON"

=== a file is an answer, without its byte order mark
--- code: sum(file())
--- result: 20000100000

=== so is what other subrequests put together
--- code: included()
--- result: [1, 2]

=== an internal redirect keeps the body
--- code: moved(a=1)["body"]
--- result: "{\"a\":1}"

=== large arguments arrive whole
--- code: len(echo(a="x" * 900_000)["body"])
--- result: 900008

=== each call has its own arguments, escaped
--- code: [args(a=a) for a in ("x y/é&?#%\r\n", -1.5, True, "..", "", None, [1, 2], {"a": 1})]
--- result
["<x%20y%2F%C3%A9%26%3F%23%25%0D%0A|>", "<-1.5|>", "<true|>", "<%2E%2E|>", "<|>", "<|>",
 "<%5B1%2C2%5D|>", "<%7B%22a%22%3A1%7D|>"]

=== a name in mixed case is found
--- code: [args(userId=7), checked(userId=7)]
--- result: ["<|7>", "<|7>"]

=== another spelling does not get around the schema
--- code: [checked(USERID="x"), checked(userId=7, userid="x")]
--- result: ["<|>", "<|7>"]

=== arguments are checked
--- code: checked(userId="x")
--- reply_like
error: ToolError: .*userId

=== a location can front an existing API
--- code: seen = api(id="a b"); [seen["method"], seen["uri"], seen["body"]]
--- result: ["GET", "/items/a%20b", ""]

=== a tool outside the allowlist is neither defined nor callable
--- code
assert "secret" not in globals()
tools.call("secret", {})
--- reply: {"toolCallCount": 1}
--- reply_like
error: ToolError: Tool not allowed: secret

=== a request narrows the allowlist
--- fields: {"tools": ["text", "text"]}
--- code
errors = []
for name in ("echo", "json_parse"):
    try:
        tools.call(name, {"text": "1"})
    except ToolError as error:
        errors.append(str(error))
[text(), errors]
--- result: ["{not JSON", ["Tool not allowed: echo", "Tool not allowed: json_parse"]]

=== to nothing
--- fields: {"tools": []}
--- code: tools.call("text", {})
--- reply_like
error: Tool not allowed: text
