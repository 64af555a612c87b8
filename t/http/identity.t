#!/usr/bin/perl

# The names of users and apps, and variables in paths and in the environment.

use v5.30;
use warnings;

use Test::Miniapp;

run_blocks(
    files => { 'users/ada-x/name' => 'ada-x', 'users/ada.b/name' => 'ada.b', passwords => "bob:{PLAIN}secret\n" },
    config => <<~'END',
        miniapp_define_tool who /who;
        miniapp_tools who;
        location = /who { internal; return 200 "$http_x_miniapp_user in $http_x_miniapp_app"; }
        location / { miniapp_exec; }
        location = /api/v1.0/exec { miniapp_exec; }
        location /v_2/ { miniapp_exec; }
        location /named { miniapp_exec; miniapp_app $http_x_app; }
        location ~ ^/user/(?<name>[^/]*)$ { miniapp_exec; miniapp_user $name; }
        location = /basic {
            miniapp_exec;
            miniapp_user $remote_user;
            auth_basic apps;
            auth_basic_user_file @ROOT@/passwords;
        }
        location = /mount { miniapp_exec; miniapp_mount @ROOT@/users/${http_x_user}-$http_x_part /data; }
        location ~ ^/capture/(\w*)[.]([^/]*)$ { miniapp_exec; miniapp_mount @ROOT@/users/$1.$2/ /data; }
        location ~ ^/env/(?<value>[^/]*)$ { miniapp_exec; miniapp_env VALUE <$value>; }
        END
);
done_testing;

__DATA__

=== the app is the segment before /exec, in lower case
--- uri: /any/My-App2/exec
--- code: who()
--- result: "ada in my-app2"

=== without such a segment it is the default
--- uri: /exec
--- code: who()
--- result: "ada in default"

=== and so it is without /exec
--- uri: /notes/run
--- code: who()
--- result: "ada in default"

=== it is trimmed
--- uri: /%20notes%09/exec
--- code: who()
--- result: "ada in notes"

=== miniapp_app replaces it
--- uri: /named/notes/exec
--- more_headers
X-App: Other
--- code: who()
--- result: "ada in other"

=== a segment that the location spells out need not name an app
--- uri: /api/v1.0/exec
--- code: who()
--- result: "ada in default"

=== nor in a prefix
--- uri: /v_2/exec
--- code: who()
--- result: "ada in default"

=== but one that the client chose must
--- uri: /v_2/a_b/exec
--- code: 1
--- error_code: 400

=== an empty app
--- uri: /named
--- code: 1
--- error_code: 400
--- reply: {"errorCode": "invalid_app"}

=== an app with other characters
--- uri: /a_%22%ff/exec
--- code: 1
--- error_code: 400
--- reply eval: { errorCode => 'invalid_app', error => qr/"a_"\x{fffd}"/ }

=== an app that starts with a hyphen
--- uri: /-a/exec
--- code: 1
--- error_code: 400

=== the longest app
--- uri eval: '/' . 'a' x 64 . '/exec'
--- code: 1
--- result: 1

=== a longer one
--- uri eval: '/' . 'a' x 65 . '/exec'
--- code: 1
--- error_code: 400

=== no user
--- user:
--- code: 1
--- error_code: 401
--- reply: {"ok": false, "errorCode": "unauthenticated"}

=== a user whom nginx authenticated
--- uri: /basic
--- more_headers
Authorization: Basic Ym9iOnNlY3JldA==
--- code: who()
--- result: "bob in default"

=== and one whom it did not
--- uri: /basic
--- more_headers
Authorization: Basic Ym9iOndyb25n
--- code: 1
--- error_code: 401

=== a user name is any text
--- uri: /user/Zo%C3%AB%20%22O'N%5C@example.com
--- code: who()
--- result: "Zo\u00eb \"O'N\\@example.com in default"

=== the longest user name
--- user eval: 'a' x 256
--- code: 1
--- result: 1

=== a longer one
--- user eval: 'a' x 257
--- code: 1
--- error_code: 403
--- reply: {"errorCode": "invalid_user", "error": "The user name is longer than 256 bytes."}

=== a user name that is not UTF-8
--- uri: /user/a%ff
--- code: 1
--- error_code: 403
--- reply: {"error": "The user name is not valid UTF-8."}

=== a user name that would add a header to a tool call
--- uri: /user/a%0d%0aX-Admin:%201
--- code: 1
--- error_code: 403
--- reply: {"error": "The user name has control characters."}

=== a user name with a control character beyond ASCII
--- uri: /user/a%c2%85
--- code: 1
--- error_code: 403

=== a user name that a header would lose the end of
--- uri: /user/ada%20
--- code: 1
--- error_code: 403
--- reply: {"error": "The user name starts or ends with a space."}

=== variables may share a segment
--- uri: /mount
--- more_headers
X-Part: x
--- code: open('/data/name').read()
--- result: "ada-x"

=== captures are variables too
--- uri: /capture/ada.b
--- code: open('/data/name').read()
--- result: "ada.b"

=== each is checked on its own: empty
--- uri: /mount
--- code: 1
--- error_code: 403
--- reply: {"errorCode": "invalid_path"}
--- reply_like
error: /data

=== each is checked on its own: dots
--- uri: /mount
--- more_headers
X-Part: ..
--- code: 1
--- error_code: 403
--- reply: {"errorCode": "invalid_path"}

=== each is checked on its own: a slash
--- uri: /mount
--- more_headers
X-Part: x/y
--- code: 1
--- error_code: 403
--- reply: {"errorCode": "invalid_path"}

=== each is checked on its own: bytes that are not UTF-8
--- uri: /capture/ada.%ff
--- code: 1
--- error_code: 403
--- reply: {"errorCode": "invalid_path"}

=== and so is the segment that they make
--- uri: /mount
--- user eval: 'a' x 200
--- more_headers eval: 'X-Part: ' . 'b' x 200
--- code: 1
--- error_code: 403
--- reply: {"errorCode": "invalid_path"}

=== the environment takes any text
--- uri: /env/%22%0a%c3%a9
--- code: import os; os.environ['VALUE']
--- result: "<\"\n\u00e9>"

=== but not other bytes
--- uri: /env/%ff
--- code: 1
--- error_code: 400
--- reply: {"errorCode": "invalid_environment"}
--- reply_like
error: VALUE
