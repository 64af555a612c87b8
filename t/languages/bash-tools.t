#!/usr/bin/perl

# The `tool` command.

use v5.30;
use warnings;

use Test::Miniapp;

run_blocks(
    backend => sub { return (200, [], $_[0]->content) },
    config  => <<~'END',
        miniapp_define_tool echo /echo "description=Says it back.";
        miniapp_define_tool greet /greet;
        miniapp_define_tool broken /broken;
        location = /echo   { internal; proxy_pass http://@BACKEND@; }
        location = /greet  { internal; return 200 'say "hello"'; }
        location = /broken { internal; return 503 'out of order'; }
        END
    location => 'miniapp_languages bash; miniapp_tools exec echo greet broken;',
);
done_testing;

__DATA__

=== list
--- code: tool list | jq 'map(.name) | sort'
--- fields: {"tools": ["greet", "echo"]}
--- reply: {"result": ["echo", "greet"], "toolCallCount": 0}

=== describe
--- code: tool describe echo | jq '[.name, .description, .inputSchema.type]'
--- result: ["echo", "Says it back.", "object"]

=== an answer is one line of JSON, and text is a string
--- code: tool call echo $'{"a":\n 0.10}'; tool call greet
--- reply: {"stdout": "{\"a\":0.10}\n\"say \\\"hello\\\"\"\n", "toolCallCount": 2}

=== arguments come from standard input, if it has any
--- code: echo '{"a":1}' | tool call echo | tool call echo -; echo | tool call echo; tool call echo <&-
--- reply: {"printOutput": ["{\"a\":1}", "{}", "{}"]}

=== with an argument, standard input is left alone
--- code: while read -r n; do tool call echo "{\"n\":$n}"; done | jq -s 'map(.n)'
--- fields: {"stdin": "1\n2\n3\n"}
--- result: [1, 2, 3]

=== large arguments and answers
--- code: jq -n '{a: ("x" * 900000)}' | tool call echo | jq '.a | length'
--- result: 900000

=== concurrent calls get their own answers
--- code: seq 40 | xargs -P 20 -I N sh -c 'tool call echo "{\"n\":N}" >N'; for n in {1..40}; do grep -c ":$n}" $n; done | jq -s add
--- reply: {"result": 40, "toolCallCount": 40}

=== a tool may call a tool
--- code: tool call exec '{"command": "tool call greet"}' | jq '.stdout | fromjson'
--- result: "say \"hello\""

=== a tool's failure
--- code: tool call broken
--- reply: {"exitCode": 1, "stdout": ""}
--- reply_like
stderr: \Atool: .*503.*out of order

=== a tool that is not allowed
--- code: tool call read; echo $?; tool describe read; echo $?
--- reply: {"stdout": "1\n1\n", "stderr": "tool: Tool not allowed: read\ntool: Tool not allowed: read\n"}

=== faulty arguments cost no call
--- code: tool call echo '{a:1}'; echo $?; echo [] | tool call echo; echo $?; yes | tool call echo
--- reply: {"stdout": "1\n1\n", "exitCode": 1, "toolCallCount": 0}
--- reply_like
stderr: the argument is not valid JSON: .* column 2[.]\n.*standard input must be a JSON object, not an array[.]\n.*over 16 MiB

=== mistakes of usage
--- code: for words in '' run call 'call echo {} {}'; do tool $words 2>&1 | head -n 1; done; tool describe
--- reply: {"exitCode": 2, "printOutput": ["tool: a command is required", "tool: unknown command \"run\"", "tool: call needs a tool's name", "tool: too many arguments for call"]}
--- reply_like
stderr: \nusage: tool list
