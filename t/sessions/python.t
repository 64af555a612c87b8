#!/usr/bin/perl

# What the Python runner keeps between the calls of a session, and what each call has to itself.

use v5.30;
use warnings;

use Test::Miniapp;

my $server = start_server(location => 'miniapp_sessions on; miniapp_tools json_parse json_stringify;');

sub call {
    my ($code, %fields) = @_;
    return $server->run($code, session => 's', %fields);
}

sub goes_on {
    my ($name) = @_;
    return has_fields(call('kept'), { result => 42, stderr => '', 'session.fresh' => false }, $name);
}

call('kept = 42');
has_fields(call('import __main__; __main__.kept'), { result => 42 }, 'one __main__ persists');

subtest 'params and stdin' => sub {
    has_fields(call('[params, input()]', params => 1, stdin => "a\nb\n"), { result => [ 1, 'a' ] }, 'first');
    has_fields(call('from sys import stdin; [params, stdin.read()]'), { result => [ undef, '' ] }, 'none');
    for my $read ('stdin.read()', 'next(stdin)', 'open(0).read()', 'input()') {
        has_fields(call($read, stdin => $read), { result => $read }, $read);
    }
    call('open(0).close(); mine = open("mine.txt", "w+")');
    has_fields(
        call('mine.write("mine"); mine.seek(0); [mine.read(), input()]', stdin => 'new'),
        { result => [ 'mine', 'new' ] },
        'a file that took descriptor 0 keeps it'
    );
    call('mine.close()');
};

subtest 'output' => sub {
    has_fields(
        call('import ctypes, sys; print(1, end=""); sys.stderr.write("2"); ctypes.CDLL(None).printf(b"3")'),
        { stdout => '13', stderr => '2' },
        'is flushed'
    );
    call('import os; sys.stdout.close(); os.close(2)');
    has_fields(call('print(1); print(2, file=sys.stderr)'), { stdout => "1\n", stderr => "2\n" }, 'is reopened');
};

subtest 'tools' => sub {
    has_fields(call('json_parse("1")["value"]'), { result => 1 }, "call $_") for 1, 2;
    has_fields(call('json_parse', tools => []), { error => qr/NameError/ }, 'one that is not allowed is gone');
    has_fields(call('tools.json_parse("2")["value"]'), { result => 2 }, 'and comes back');
    call('json_stringify = "mine"');
    has_fields(call('json_stringify', tools => $_), { result => 'mine' }, 'a variable is left alone')
        for [], ['json_stringify'];
};

subtest 'source' => sub {
    call("def old():\n    raise ValueError('from afar')");
    call("def short_lived(): return $_") for 1 .. 150;
    has_fields(
        call("\n\nold()"),
        { error => qr/line 3, in <module>\n    old\(\)\n.*line 2, in old\n    raise ValueError/s },
        'a traceback shows each call its own lines'
    );
    has_fields(call('import inspect; inspect.getsource(old)'), { result => qr/^def old/ }, 'so does inspect');
    cmp_ok(call('import glob; len(glob.glob("/tmp/main*.py"))')->{result}, '<', 100, 'unused files go');
};

my %endings = (
    '1 / 0'                                        => 1,
    'def f(:'                                      => 1,
    'sys.exit(3)'                                  => 3,
    'exit()'                                       => 0,
    'raise KeyboardInterrupt'                      => 130,
    'import asyncio; await asyncio.sleep(0); exit(4)' => 4,
    'os.fork() and os.wait()'                      => 0,
);
for my $code (sort keys %endings) {
    has_fields(call($code), { exitCode => $endings{$code}, stderr => '' }, $code);
    goes_on('and the session goes on');
}

for my $earlier ('signal.signal(2, signal.SIG_IGN)', 'signal.signal(2, signal.SIG_DFL)',
    'signal.pthread_sigmask(signal.SIG_BLOCK, [2])')
{
    call("import signal; $earlier");
    has_fields(call('while True: pass', timeoutMs => 300), { status => 'timeout' }, "after $earlier");
    goes_on('a timeout keeps the state');
}

subtest 'a signal between calls' => sub {
    call(<<~'END');
        import threading
        def pester():
            while not enough.wait(0.001):
                if signal.getsignal(2) is not signal.default_int_handler:
                    os.kill(os.getpid(), 2)
                    enough.set()
        enough = threading.Event()
        threading.Thread(target=pester).start()
        END
    eventually 'is sent', sub { call('enough.is_set()')->{result} };
    goes_on('and is harmless');
};

subtest 'one event loop' => sub {
    call('import asyncio; queue = asyncio.Queue(); task = asyncio.create_task(queue.get()); await asyncio.sleep(0)');
    call('asyncio.run(asyncio.sleep(0))');
    has_fields(call('queue.put_nowait(7); await task'), { result => 7 }, 'a task goes on in a later call');
    has_fields(
        call("try:\n    await asyncio.sleep(60)\nfinally:\n    print('cancelled')", timeoutMs => 300),
        { status => 'timeout', stdout => "cancelled\n", stderr => '' },
        'a timeout cancels the call'
    );
    has_fields(call('await asyncio.sleep(0); len(asyncio.all_tasks())'), { result => 1, stderr => '' }, 'for good');
};

done_testing;
