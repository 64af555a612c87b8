#!/usr/bin/perl

# Location tools beside Debian's Lua module.

use v5.30;
use warnings;

use Test::Miniapp;

run_blocks(
    main_config => join('', map {"load_module /usr/lib/nginx/modules/${_}_module.so;"} qw(ndk_http ngx_http_lua))
        . 'events {}',
    config      => <<~'END',
        header_filter_by_lua_block { ngx.header["X-Seen"] = ngx.var.uri }
        miniapp_define_tool proxied /proxied;
        miniapp_define_tool written /written;
        miniapp_define_tool refused /refused;
        miniapp_define_tool slow    /slow timeout=50ms;
        location = /proxied { internal; proxy_pass http://@BACKEND@; }
        location = /refused { internal; rewrite_by_lua_block { ngx.exit(403) } }
        location = /slow    { internal; content_by_lua_block { ngx.sleep(60) } }
        location = /written {
            internal;
            content_by_lua_block {
                ngx.req.read_body()
                ngx.sleep(0.001)
                ngx.print(ngx.req.get_headers()["X-Miniapp-User"], " ", ngx.var.miniapp_arg_a, " ",
                          ngx.req.get_body_data(), " ", ngx.location.capture("/ping").body)
            }
        }
        END
    location => 'miniapp_tools proxied written refused slow;',
);
done_testing;

__DATA__

=== a header filter reads a variable
--- code: proxied()["uri"]
--- result: "/proxied"
--- response_headers
X-Seen: /mini-apps/demo/exec

=== Lua serves a tool
--- code: written(a=1)
--- result: "ada 1 {\"a\":1} pong"

=== it refuses a call, and is stopped at the timeout
--- code
def status(tool):
    try: tool()
    except ToolError as e: return e.status
[status(refused), status(slow)]
--- result: [403, 504]
