#!/usr/bin/perl

# What a JavaScript session keeps, when a call ends, and how one is interrupted.

use v5.30;
use warnings;

use Test::Miniapp;

my $server = start_server(location => 'miniapp_languages javascript; miniapp_sessions on; miniapp_limit time=10s; miniapp_tools exec;');
my $session;

sub call {
    my ($code, %fields) = @_;
    return $server->run($code, session => $session, %fields);
}

sub gives {
    my ($code, $result) = @_;
    return has_fields(call($code), { status => 'ok', result => $result, stderr => '' }, $code);
}

sub fails {
    my ($code, $error) = @_;
    return has_fields(call($code), { status => 'error', error => $error }, $code);
}

subtest 'declarations persist' => sub {
    $session = 'declarations';
    gives(<<~'END', undef);
        import path, { join as glue } from 'node:path'
        const { a, b: [c, ...d] } = await { a: 1, b: [2, 3] }
        let e, count = 0, bump = () => ++count
        class K { static n = 4 }
        export function f() { return g() }
        for (var i = 0; i < 5; i++) { var inner = i; let hidden }
        for (var key in { k: 1 });
        END
    gives('function g() { return 6 } [a, c, d, e, K.n, f(), i, inner, key]', [ 1, 2, [3], undef, 4, 6, 5, 4, 'k' ]);
    gives('bump(); count += 10; [bump(), glue("a", path.sep), typeof hidden]', [ 12, 'a/', 'undefined' ]);
    gives('var i; let count; [i, count]', [ 5, undef ]);
};

subtest 'they can be made again, and older functions see that' => sub {
    $session = 'again';
    gives('const n = 1; function get() { return n } function twice() { return 2 * get() } twice()', 2);
    gives('const n = n + 1; twice()',                                                               4);
    gives('function get() { return 5 } twice()',                                                    10);
    gives('const get = () => 6; twice()',                                                           12);
    gives('"use strict"; class n {} let get = () => 7; get = () => 8; [n.name, twice()]',           [ 'n', 16 ]);
};

subtest 'the language keeps its rules' => sub {
    $session = 'rules';
    fails('const k = 1; k = 2',         qr/TypeError: Assignment to constant/);
    fails('k = 3',                      qr/TypeError: Assignment to constant/);
    fails('early; let early',           qr/ReferenceError: Cannot access 'early'/);
    fails('const k = null.x, never = 1', qr/call-4.js:1:16/);
    fails('const k = 5; let (',         qr/^JavaScript syntax error/);
    gives('[k, typeof never, typeof early]', [ 1, 'undefined', 'undefined' ]);
};

subtest '`using` ends with its call, where Node has it' => sub {
    $session = 'using';
    my $code = <<~'END';
        const log = []
        using a = { [Symbol.dispose]: () => log.push('a') }
        for (using b of [{ [Symbol.dispose]: () => log.push('b') }]);
        await using c = { [Symbol.asyncDispose]: async () => log.push('c') }
        log.join()
        END

    return fails($code, qr/syntax error.*call-2.js:2\n/s) if call('parseInt(process.versions.node)')->{result} < 24;
    gives($code, 'b');
    gives('[log.join(), typeof a]', [ 'b,c,a', 'undefined' ]);
    has_fields($server->run($code), { result => 'b' }, 'and outside a session');
};

subtest 'a name of the runtime is only hidden' => sub {
    $session = 'shadows';
    gives('function process(x) { return x + 1 } const JSON = 2, crypto = require("crypto")', undef);
    fails('const URL = null.x', qr/TypeError/);
    gives('[process(JSON), typeof crypto.createHash, typeof globalThis.process.pid, typeof URL]',
        [ 3, 'function', 'number', 'function' ]);
};

subtest 'each call has its own inputs and outcome' => sub {
    $session = 'inputs';
    my $echo = 'for await (var text of process.stdin) break; [params, `${text}`]';
    has_fields(call($echo, params => $_, stdin => $_), { result => [ $_, $_ ] }, "$_ call") for qw(first second);
    has_fields(call('process.exitCode = 2'), { status => 'error', exitCode => 2 }, 'an exit code');
    gives('params', undef);
    has_fields(call('process.exit(3)'), { exitCode => 3 }, 'an exit');
    has_fields(call('typeof text'), { result => 'undefined', 'session.fresh' => true }, 'ends the session');
};

subtest 'an error keeps the state, and stops the timers of its call' => sub {
    $session = 'errors';
    fails('let n = 1; function bad() { null.x } setTimeout(() => n++); throw new Error("now")', qr/Error: now/);
    fails('setTimeout(bad); await new Promise(() => {})', qr/call-1.js:1\nlet n = 1/);
    fails('Promise.reject(new Error("lost")); 1',         qr/Error: lost/);
    fails('await null; throw new Error("awaited")',       qr/Error: awaited/);
    gives('await new Promise((resolve) => setTimeout(resolve, 10)); n', 1);
};

subtest 'a call waits for its work, but not for ever for a server or an interval' => sub {
    $session = 'background';
    has_fields(call('setTimeout(console.log, 20, "late"); 1'), { result => 1, stdout => "late\n" }, 'a timer');
    gives('let onTick; setInterval(() => onTick?.(2), 5); 1',  1);
    gives('await new Promise((resolve) => onTick = resolve)',  2);
    gives('require("net").createServer((s) => s.end("up")).listen("/tmp/socket"); 3', 3);
    gives('`${await require("events").once(require("net").connect("/tmp/socket"), "data")}`', 'up');
};

my %endless = (
    'a loop'                 => 'for (;;);',
    'a loop that prints'     => 'for (;;) console.log("more")',
    'a loop after await'     => 'await require("fs").promises.stat("/"); for (;;);',
    'a loop after a sleep'   => 'await new Promise((resolve) => setTimeout(resolve)); for (;;);',
    'a loop in a timer'      => 'setTimeout(() => { for (;;); }); 1',
    'a loop in an immediate' => 'setImmediate(() => { for (;;); }); 1',
    'a loop in a callback'   => 'require("fs").stat("/", () => { for (;;); })',
    'a loop of promises'     => 'for (;;) await null',
    'a loop of sleeps'       => 'for (;;) { await require("timers/promises").setTimeout(1); console.log("more") }',
    'a regular expression'   => '/(a+)+$/.test("a".repeat(60) + "!")',
    'a pending promise'      => 'await new Promise(() => {})',
    'a tool'                 => 'await tools.exec({ command: "sleep 60" })',
    'a worker'               => 'new (require("worker_threads").Worker)("for (;;);", { eval: true })',
);
my $probe = <<~'END';
    const storage = new (require('async_hooks').AsyncLocalStorage)();
    await storage.run(1, () => new Promise((resolve) => setTimeout(resolve, 5)));
    storage.disable();
    console.log(kept)
    END

$session = 'interrupts';
for my $name (sort keys %endless) {
    call("var kept = '$name'");
    has_fields(call($endless{$name}, timeoutMs => 150), { status => 'timeout' }, "$name times out");
    has_fields(call($probe), { status => 'ok', stdout => "$name\n", 'session.fresh' => false }, 'and the state is kept');
}

done_testing;
