#!/usr/bin/perl

# How JavaScript calls tools.

use v5.30;
use warnings;

use Test::Miniapp;

run_blocks(
    config => <<~'END',
        miniapp_define_tool echo /echo;
        miniapp_define_tool teapot /teapot;
        miniapp_define_tool text /text;
        miniapp_define_tool secret /text;
        location = /echo   { internal; proxy_pass http://@BACKEND@; }
        location = /teapot { internal; return 418 stout; }
        location = /text   { internal; default_type text/plain; return 200 plain; }
        END
    location => <<~'END',
        miniapp_languages javascript;
        miniapp_tools read exec json_parse echo teapot text;
        miniapp_sessions on;
        END
);
done_testing;

__DATA__

=== by attribute and by name
--- code
require('fs').writeFileSync('/tmp/a', 'one\ntwo\n');
const { read } = tools;
[(await read({ path: '/tmp/a', offset: 2, limit: undefined })).content, await tools.call('text')]
--- reply: {"result": ["two\n", "plain"], "toolCallCount": 2}

=== arguments follow the rules for values
--- code: (await tools.echo({ at: new Date(0), set: new Set([1n]) })).body
--- result: "{\"at\":\"1970-01-01T00:00:00.000Z\",\"set\":[1]}"

=== list, with and without await
--- code: [tools.list().map(({ name }) => name), (await tools.list())[0].inputSchema.type]
--- fields: {"tools": ["read"]}
--- reply: {"result": [["read"], "object"], "toolCallCount": 0}

=== a tool outside the allowlist is not defined
--- code: [typeof tools.secret, await tools.call('secret', {}).catch(String)]
--- result: ["undefined", "ToolError: Tool not allowed: secret"]

=== a failure has the status
--- code: tools.teapot().catch((e) => [e instanceof ToolError, e instanceof Error, e.status])
--- result: [true, true, 418]

=== an uncaught failure names the line of the call
--- code
1;
await tools.read({ path: '/none' });
--- reply_like
error: ^JavaScript runtime error.\n\n/tmp/main.js:2\n.*\n.*\n\nToolError: .*/none.*\n    at .*main.js:2:13\)$

=== bad arguments reject
--- code
const calls = [tools.read('/a'), tools.call('a\0b'), tools.echo({ text: 'x'.repeat(2 ** 24) })];
(await Promise.allSettled(calls)).map(({ reason }) => reason.message.slice(0, 32))
--- result: ["read: the arguments must be one ", "Tool not allowed: a\u0000b", "echo: the arguments are over 16 "]

=== calls run concurrently
--- code
const wait = tools.exec({ command: 'until [ -e /tmp/go ]; do sleep 0.01; done; echo waited' });
await tools.exec({ command: 'touch /tmp/go' });
(await wait).stdout
--- result: "waited\n"

=== more calls than connections each get their own answer
--- code
const numbers = [...Array(100).keys()];
const answers = await Promise.all(numbers.map((n) => tools.json_parse({ text: `${n}` })));
answers.every(({ value }, n) => value === n)
--- reply: {"result": true, "toolCallCount": 100}

=== a large answer
--- code: (await tools.json_parse({ text: JSON.stringify('é'.repeat(300000)) })).value.length
--- result: 300000

=== a call that nothing awaits is still waited for
--- code: void tools.text().then(console.log)
--- reply: {"status": "ok", "stdout": "plain\n"}

=== a worker calls tools
--- code
const { Worker, isMainThread } = require('worker_threads');
if (isMainThread) new Worker(__filename); else console.log(await tools.text());
--- reply: {"status": "ok", "stdout": "plain\n"}

=== a session's function
--- code: const greet = () => tools.call('text'); await greet()
--- fields: {"session": "s"}
--- result: "plain"

=== has the tools of the call that runs it
--- code: [typeof tools.text, await greet().catch(String)]
--- fields: {"session": "s", "tools": ["exec"]}
--- result: ["undefined", "ToolError: Tool not allowed: text"]
