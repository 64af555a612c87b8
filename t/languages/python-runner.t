#!/usr/bin/perl

# What the Python runner adds to the plain interpreter: errors, await, environment and preloads.

use v5.30;
use warnings;

use List::Util qw(uniq);
use Test::Miniapp;

run_blocks();

my $server = start_server(location => 'miniapp_preload python numpy multiprocessing tempfile random;');

has_fields(
    $server->run('import sys; ["numpy" in sys.modules, "numpy" in globals()]'),
    { result => [ true, false ] },
    'a preload is loaded, and binds no name'
);

my @draws = map { $server->run(<<~'END')->{result} } 1 .. 4;
    import multiprocessing, numpy, random, tempfile
    [numpy.random.rand(), random.random(), multiprocessing.current_process().authkey, tempfile.mktemp()]
    END
my @sources = ('numpy', 'random', 'multiprocessing', 'tempfile');
for my $index (keys @sources) {
    is(scalar(uniq map { $_->[$index] } @draws), 4, "guests share no secret of $sources[$index]");
}

has_fields(
    $server->get->reply,
    { 'languages.0.version' => qr/^3[.]\d+[.]\d+/, 'languages.0.packages' => qr/"numpy"/ },
    'discovery has the version and the packages'
);

my @EXCEPTIONS = (
    [ '{}["k"]',          KeyError    => q{'k'} ],
    [ 'def f(:',          SyntaxError => qr/line 1/ ],
    [ 'bytearray(2**60)', MemoryError => '' ],
    [ 'raise OSError("\0\xe9" * 10**6)',                          OSError => qr/^(?:\0\xe9){5000,}\0? \[.*cut\]\z/ ],
    [ 'raise type("Odd", (Exception,), {"__str__": None})',       Odd     => qr/failed/ ],
    [ 'import os; os.closerange(3, 1024); raise OSError("late")', OSError => 'late' ],
);
for my $case (@EXCEPTIONS) {
    my ($code, $name, $message) = @{$case};
    has_fields($server->run($code),
        { 'exception.name' => $name, 'exception.message' => $message, 'exception.traceback' => qr/$name/ }, $code);
}
is_deeply([ @{ $server->run('exit(3)') }{qw(exitCode exception)} ], [ 3, undef ], 'an exit is no exception');

my $database = $server->run(<<~'END')->{artifacts}[0];
    import sqlite3
    with sqlite3.connect("shop.db") as db:
        db.executescript("pragma journal_mode = wal; create table t as select 7")
    db.close()
    END
my @inputs = ({ name => 'stock.csv', content => "1\n" }, { %{$database}{qw(name content encoding)} });
my @ADVICE = (
    [ 'open("stock.csv")',                  qr{open '/tmp/inputs/stock.csv'} ],
    [ 'numpy.loadtxt("stock.csv")',         qr{open '/tmp/inputs/stock.csv'} ],
    [ 'open("other.csv")',                  qr/'other.csv'\n?\z/ ],
    [ 'open("/tmp/inputs/stock.csv", "a")', qr/Write to the working directory/ ],
    [ 'sqlite3.connect("shop.db").execute("select * from t")',             qr{The input is '/tmp/inputs/shop.db'} ],
    [ 'sqlite3.connect("/tmp/inputs/shop.db").execute("select * from t")', qr{WAL.*copy[(]'/tmp/inputs/shop.db'} ],
    [ 'for _ in range(100): threading.Timer(9, int).start()',              qr/processes limit allows 64 threads/ ],
    [ 'while os.fork(): pass' . "\nos._exit(0)",                           qr/processes limit allows 64 threads/ ],
);
my $IMPORTS = "import numpy, os, shutil, sqlite3, tempfile, threading\nthreading.Timer.daemon = True\n";
for my $case (@ADVICE) {
    has_fields($server->run($IMPORTS . $case->[0], files => \@inputs), { error => $case->[1] }, "advice: $case->[0]");
}
my ($remedy) = $server->run($IMPORTS . $ADVICE[5][0], files => \@inputs)->{error} =~ /: (sqlite3.connect.*)[.]$/m;
has_fields($server->run("$IMPORTS$remedy.execute('select * from t').fetchone()", files => \@inputs),
    { result => [7] }, 'the advice for a database works');

# As pip 26 logs them. The builds' own suite meets the wordings of the pip that is installed.
my @PIP_LOGS = (
    [ "Could not fetch URL http://r/a/: r didn't respond within 20.0 seconds - skipping", qr/stopped answering/ ],
    [ 'ERROR: <IncompleteDownloadError: incomplete-download>',                            qr/out of order/ ],
    [ 'pip._vendor.requests.exceptions.RetryError: (too many 503 error responses)',       qr/out of order/ ],
);
for my $case (@PIP_LOGS) {
    my $log = "T $case->[0]\nT ERROR: No matching distribution found for a\n";
    has_fields($server->run('from _miniapp import pip_log; pip_log.find_failure(params, True).message', params => $log),
        { result => $case->[1] }, $case->[0]);
}

# From 32 KiB on, a program is compiled in parts.
my $LONG    = "n += 1\n" x 5000;
my @ENDINGS = (
    [ 'n',                                          { result => 5000 } ],
    [ "max(\nn,\n1\n)\n\n# the end\n",              { result => 5000 } ],
    [ "n + \\\n1",                                  { result => 5001 } ],
    [ qq{"""\nn # """},                             { result => "\nn # " } ],
    [ "if n: 1\nelse: 2",                           { ok     => true, result => undef } ],
    [ qq{"text"; print(__doc__)},                   { stdout => "first\n" } ],
    [ "def f(x: unknown): pass\nf.__annotations__", { result => { x => 'unknown' } } ],
    [ "await asyncio.sleep(0)\n${LONG}await asyncio.sleep(0, n)", { result => 10_000 } ],
    [ "if n:\n" . $LONG =~ s/^/ /gmr x 2 . ' print(n)',           { stdout => "15000\n", result => undef } ],
    [ "max(\n" . " 1,\n" x 20_000 . ' n)',                        { result => 5000 } ],
    [ 'n / 0', { error => qr/Traceback.*\n.*line 5003, in <module>\n    n \/ 0\n/ } ],
    [ 'n +',   { error => qr/syntax error.*line 5003/s } ],
);
for my $case (@ENDINGS) {
    my $start = qq{"first"; from __future__ import annotations\r\nimport asyncio; n = 0\n};
    has_fields($server->run($start . $LONG . $case->[0]), $case->[1], 'a long program: ' . substr $case->[0] =~ tr/\n/ /r, 0, 20);
}

done_testing;

__DATA__

=== a job finds nothing of the warm-up
--- code
import os
[[name for name in globals() if not name.startswith("__")], os.listdir(), params]
--- reply: {"result": [["tools", "ToolError", "params", "os"], [], null], "stdout": "", "stderr": ""}

=== params keeps its numbers
--- body: {"code": "repr(params)", "params": [0.1, 1.0, 1180591620717411303424, "\ud83d\ude00"]}
--- result: "[0.1, 1.0, 1180591620717411303424, '😀']"

=== a byte order mark and CRLF line ends
--- body: {"code": "\ufeffx = 6\r\nx * 7\r\n"}
--- result: 42

=== a long chain of operators compiles
--- code eval: '1' . '+1' x 1999
--- result: 2000

=== top-level await
--- code
import asyncio
async def double(n):
    return 2 * n
async with asyncio.Lock():
    numbers = await asyncio.gather(double(1), double(2))
await asyncio.sleep(0, numbers)
--- result: [2, 4]

=== the event loop's frames are not shown
--- code
import asyncio
await asyncio.sleep(0)
raise ValueError("late")
--- reply_like
error: ^Python runtime error\.\n\nTraceback[^\n]*\n  File "/tmp/main.py", line 3, in <module>\n[^\n]*\nValueError: late$

=== a program that does not compile is a syntax error
--- code
print("never")
def f(:
--- reply: {"status": "error", "exitCode": 1, "stdout": "", "stderr": ""}
--- reply_like
error: ^Python syntax error\.\n\n  File "/tmp/main.py", line 2

=== so is a NUL
--- body: {"code": "x = 1\u0000"}
--- reply_like
error: ^Python syntax error\.\n\n.*null bytes

=== a SyntaxError that is raised is a runtime error
--- code: eval("1 +")
--- reply: {"status": "error", "exitCode": 1, "stderr": ""}
--- reply_like
error: ^Python runtime error\.\n\n.*SyntaxError

=== MemoryError is the memory limit
--- code: bytearray(2**60)
--- reply: {"status": "memory"}

=== a long traceback keeps both ends
--- code: raise ValueError("é" * 10**6 + "the end")
--- reply_like
error: ^Python runtime error\.\n\nTraceback.*ValueError: éé+\n\[\.\.\.\]\né+the end$

=== the program's excepthook is called
--- code
import sys
sys.excepthook = lambda kind, error, trace: print(kind.__name__, trace.tb_lineno, trace.tb_next)
1 / 0
--- reply: {"stdout": "ZeroDivisionError 3 None\n", "stderr": "", "exitCode": 1}
--- reply_like
error: ZeroDivisionError

=== and may choose the exit code
--- code
import sys
sys.excepthook = lambda *_: sys.exit(9)
1 / 0
--- reply: {"exitCode": 9}

=== a traceback needs no sys.stderr
--- code
import sys
sys.stderr = None
1 / 0
--- reply_like
error: line 3.*ZeroDivisionError

=== a forked child's value is not the result
--- code
import os
if pid := os.fork():
    os.waitpid(pid, 0)
None if pid else "the child's"
--- reply: {"ok": true, "result": null}

=== the result survives closing the channel
--- code
import os
os.closerange(3, 1024)
42
--- result: 42

=== an unfinished line survives the time limit
--- code
import os, signal
print("so far", end="")
signal.raise_signal(signal.SIGPWR)
print("never")
--- reply: {"stdout": "so far"}

=== modules in the working directory are imported and finalized
--- code
with open("mine.py", "w") as file:
    file.write("class Noisy:\n    def __del__(self): print('finalized')\nnoisy = Noisy()\nn = 42")
import mine
mine.n
--- reply: {"result": 42, "stdout": "finalized\n"}

=== and cannot stand in for the runner's
--- code
for name in "json", "datetime", "decimal", "numpy", "pandas", "socket", "base64":
    open(name + ".py", "w").close()
    __import__(name)
[b"a", range(2), tools.list()]
--- result: ["YQ==", "range(0, 2)", []]

=== TZ and PYTHONPATH take effect
--- location
miniapp_env TZ Asia/Tokyo;
miniapp_env PYTHONPATH /lib-of-mine;
miniapp_mount @ROOT@/lib /lib-of-mine;
--- user_files
>>> lib/mine.py
n = 42
--- code
import mine, time
[mine.n, time.ctime(0)]
--- result: [42, "Thu Jan  1 09:00:00 1970"]

=== a preload that fails is named in the log
--- location: miniapp_preload python no_such_module;
--- code: 1
--- error_code: 503
--- error_log eval: qr/cannot preload .*no_such_module.*ModuleNotFoundError/
