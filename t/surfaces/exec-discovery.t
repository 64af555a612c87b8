#!/usr/bin/perl

# What GET says about a location.

use v5.30;
use warnings;

use Test::Miniapp;

run_blocks(
    files  => { 'rate.json' => '{"properties": {"rate": {"minimum": 0.1}}}' },
    config => <<~'END',
        miniapp_define_tool convert /secret-uri "description=Says \"hi\"." schema=rate.json;
        miniapp_define_tool bare /secret-uri;
        miniapp_define_tool unlisted /secret-uri;
        location = /plain { miniapp_exec; }
        END
    location => <<~'END',
        miniapp_tools read convert bare;
        miniapp_limit time=1500ms memory=1g;
        END
);

my $server = start_server();
my $head   = $server->request(HEAD => '/mini-apps/demo/exec');
is($head->status, 200, 'HEAD is allowed');
cmp_ok($head->header('Content-Length'), '>', 100, 'and has the length of the answer');

done_testing;

__DATA__

=== the defaults
--- uri: /plain
--- response_headers
Content-Type: application/json; charset=utf-8
Cache-Control: no-store
--- reply
{"languages.0.name": "python", "tools": [], "scripts": [], "samples": [],
 "limits": {"timeMs": 30000, "cpuMs": 30000, "memory": 536870912, "processes": 64,
            "disk": 134217728, "output": 1048576, "artifacts": 16777216, "toolCalls": 256,
            "cases": 1000, "batchTimeMs": 300000, "compileTimeMs": 30000}}
--- absent: languages.1
--- reply_like
languages.0.version: ^3\.\d+\.\d+$

=== a location's own settings
--- reply
{"limits.timeMs": 1500, "limits.memory": 1073741824,
 "tools.0.name": "read", "tools.0.inputSchema.required": ["path"],
 "tools.1": {"name": "convert", "description": "Says \"hi\".",
             "inputSchema": {"properties": {"rate": {"minimum": 0.1}}}},
 "tools.2": {"name": "bare", "description": "", "inputSchema": {"type": "object"}}}
--- absent: tools.3
--- reply_like
languages.0.packages: "numpy"
--- response_body_like: "minimum":0\.1\}

=== a conditional request gets the whole answer
--- more_headers
If-None-Match: *
--- reply: {"scripts": []}

=== it needs a user
--- user:
--- error_code: 401
--- reply: {"errorCode": "unauthenticated"}
