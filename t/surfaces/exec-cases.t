#!/usr/bin/perl

# One program on many cases: verdicts, what a case can see of another, and a batch's place in the pool.

use v5.30;
use warnings;

use Test::Miniapp;

my $DEFINED = <<'CONF';
    miniapp_define_language plain file=a.py "run=/usr/bin/python3 -IS a.py" "env=MB={memory_mb}" "version=echo 7.1 >&2";
    miniapp_define_language made file=make.sh "compile=sh make.sh" "run=./made {memory_mb}";
    miniapp_languages python plain made;
    miniapp_limit time=20s;
CONF

sub verdicts {
    my ($reply) = @_;
    return join ' ', map { $_->{verdict} } @{ $reply->{cases} // [ { verdict => to_json($reply) } ] };
}

sub programs {
    my (@codes) = @_;
    return (cases => [ map { { stdin => $_ } } @codes ]);
}

my $OBEY = 'import sys; exec(sys.stdin.read())';

for my $cgroup (qw(auto off)) {
    my $server = start_server(http_config => "miniapp_cgroup $cgroup; $DEFINED miniapp_tools exec; miniapp_sessions on; client_max_body_size 40m;");

    for my $language (qw(python plain)) {
        my $reply = $server->run(
            $OBEY,
            language => $language,
            limits   => { cpuMs => 400, timeMs => 1000, memory => 48 << 20, output => 4096 },
            programs(
                'print(1)', 'while True: pass', 'import time; time.sleep(60)',
                'import time; x = b"a" * (100 << 20); time.sleep(60)',
                'raise SystemExit(3)', 'import os; os.abort()', 'while True: print("x" * 99)',
                'print("x" * 5000)', 'print(1)',
            )
        );
        is(verdicts($reply),
            'accepted time_limit time_limit memory_limit runtime_error runtime_error output_limit output_limit accepted',
            "each case of $language has its own verdict, with cgroups $cgroup");
        has_fields(
            $reply,
            {   ok => false, passed => 2, error => qr/^Case 2 of 9 .*cpu time limit/s, truncated => ['cases'],
                'cases.4.exitCode'          => 3,
                'cases.5.signal'            => 'SIGABRT',
                'cases.6.truncated'         => ['stdout'],
                'cases.8.stdout'            => "1\n",
                'cases.8.usage.memoryBytes' => sub { $_[0] > 0 && $_[0] < 40 << 20 },
                'cases.8.usage.cpuMs'       => sub { $_[0] < 400 },
            },
            'and its own facts'
        );
    }

    has_fields($server->run('x = b"a" * (100 << 20); import time; time.sleep(60)', limits => { memory => 32 << 20 }),
        { status => 'memory', error => qr/limit of 32m/ }, 'one request lowers the memory of a warm jail');
    is( verdicts($server->run('tools.exec(command="while :; do :; done")', limits => { cpuMs => 300 }, cases => [ {} ])),
        'time_limit', "a case's tools count against it");
    is( verdicts($server->run('cp /usr/bin/true made', language => 'made', limits => { memory => 8 << 20 }, programs(('x' x 10_000_000) x 3, ''))),
        'accepted accepted accepted accepted', 'and its input does not');

    $server->run('kept = 7', session => 's', limits => { memory => 24 << 20 });
    has_fields($server->run('kept', session => 's', files => [ { name => 'a', content => 'x' x 30_000_000 } ]),
        { result => 7 }, "a session's next call has the location's memory again");
}

subtest 'on a crowded CPU' => sub {
    my $crowded = start_server();
    my $pin     = "import os, time\nos.sched_setaffinity(0, [min(os.sched_getaffinity(0))])\n";
    my @others  = map { $crowded->submit("${pin}while True: pass", user => "other$_") } 1 .. 4;

    has_fields(
        $crowded->run("${pin}while time.process_time() < 0.3: pass", limits => { timeMs => 500 }, cases => [ {} ]),
        { 'cases.0.verdict' => 'accepted' }, 'the wait for it is not the time of a case');
    $_->disconnect for @others;
};

my $server = start_server(
    http_config => "$DEFINED miniapp_pool running=1; miniapp_sessions on; miniapp_tools read;",
    location    => '',
    files       => { 'open/' => '' },
    config      => 'location /short/ { miniapp_exec; miniapp_limit batch_time=3s compile_time=300ms disk=1m; }'
        . 'location /rw/ { miniapp_exec; miniapp_mount @ROOT@/open /open rw; miniapp_mount @ROOT@/open /tmp/a/b; }'
        . 'location /mcp/ { miniapp_mcp; }'
        . 'location = /status { miniapp_status; }',
);
chmod 0777, $server->path('open');

my $LOOK = <<'END';
import os, stat, socket
def state(top):
    for folder, folders, files in os.walk(top):
        folders.sort()
        yield folder, oct(os.stat(folder).st_mode), os.listxattr(folder), folders
        for name in sorted(files):
            yield name, oct(os.stat(f'{folder}/{name}').st_mode), open(f'{folder}/{name}').read()
print([list(state(top)) for top in ('/tmp', '/dev/shm', os.environ['HOME'])])
print(len([name for name in os.listdir('/proc') if name.isdigit()]), os.get_blocking(0), os.umask(0), os.nice(0))
socket.socket(socket.AF_UNIX).bind('\0taken')
END
my %SPOILERS = (
    files     => 'for top in ".", "/tmp", "/dev/shm", os.environ["HOME"]: open(top + "/x", "w"); os.mkfifo(top + "/y")',
    'an edit' => 'import mmap; mmap.mmap(os.open("d/a.txt", os.O_RDWR), 1)[0] = 66',
    modes     => 'os.makedirs("p/q"); [os.chmod(p, 0) for p in ("p/q", "p", "d/a.txt", "d", ".", "/tmp", "/dev/shm")]',
    links     => 'os.rename("/tmp/outputs", "/tmp/moved"); os.symlink("/dev/shm", "/tmp/outputs")',
    depth     => 'for _ in range(3000): os.mkdir("d2"); os.chdir("d2")',
    xattrs    => "try: os.setxattr('/tmp', 'user.x', b'1')\nexcept OSError: pass",
    settings  => 'os.set_blocking(0, False); os.umask(0o77); os.nice(5)',
    processes => "import socket, time\ns = socket.socket(socket.AF_UNIX); s.bind('\\0taken')\n"
        . "for _ in range(3):\n    if os.fork() == 0: os.setsid(); time.sleep(60)",
);

for my $language (qw(python plain)) {
    my @names = sort keys %SPOILERS;
    my $reply = $server->run(
        $OBEY,
        language => $language,
        files    => [ { path => 'd/a.txt', content => 'A' } ],
        programs($LOOK, map { ("import os\n$SPOILERS{$_}", $LOOK) } @names)
    );
    has_fields($reply, { ok => true, artifacts => [], 'cases.0.stdout' => qr/'a[.]txt', '0o100644', 'A'.*\n2 True/s }, "cases of $language run");
    is($reply->{cases}[ 2 * $_ + 2 ]{stdout}, $reply->{cases}[0]{stdout}, "nothing is left of $names[$_]") for 0 .. $#names;
}

subtest "a case's memory and files hold no other's input, and no answer" => sub {
    my $search = <<'END';
import ctypes, os, re, sys
pattern = re.compile(b'se' + b'cret-[a-z]+')
found = set()
for line in list(open('/proc/self/maps')):
    span, rights = line.split()[:2]
    start, end = (int(address, 16) for address in span.split('-'))
    if rights.startswith('rw'):
        found.update(pattern.findall(ctypes.string_at(start, end - start)))
for top in '/run', '/tmp', '/proc/self/fd':
    for folder, _, files in os.walk(top):
        for path in (f'{folder}/{name}' for name in files):
            if os.path.isfile(path):
                found.update(pattern.findall(open(path, 'rb').read()))
print(sorted(found), os.access('/proc/1/mem', os.R_OK), os.access('/proc/1/fd', os.R_OK))
END
    my @cases = map { { stdin => "secret-$_", expected => 'secret-answer' } } qw(first second third);
    has_fields(
        $server->run($search, language => $_, cases => \@cases, files => [ { name => 'a', content => 'a' } ]),
        { 'cases.1.stdout' => "[b'secret-second'] False False\n" }, $_
    ) for qw(python plain);
};

subtest 'comparisons' => sub {
    my @rows = (
        [ {}, "a \r\nb\n\n", "a\nb", 1 ], [ {}, "a\n\nb", "a\nb", 0 ], [ {}, " a", 'a', 0 ], [ {}, 'a', '', 0 ], [ {}, "\n", '', 1 ],
        [ {}, "7\n" x 100_000, "7\r\n" x 100_000, 1 ], [ {}, "7\n" x 100_000, "7\n" x 100_001, 0 ],
        [ { compare => 'exact' }, "a\n", 'a', 0 ],     [ { compare => 'exact' }, "\x{e9}\n", "\x{e9}\n", 1 ],
        [ { compare => 'tokens' }, " a\n\tb", 'a b', 1 ], [ { compare => 'tokens' }, '1.0', '1', 0 ], [ { compare => 'tokens' }, 'a', 'a b', 0 ],
        [ { compare => 'tokens', tolerance => 0 }, '9007199254740993', '9007199254740992', 0 ],
        map { [ { compare => 'tokens', tolerance => 0.01 }, @$_ ] }
            [ '0.31 x', '0.3 x', 1 ], [ '0.32', '0.3', 0 ], [ '1005', '1e3', 1 ], [ 'nan', '1', 0 ], [ '0x10', '16', 0 ], [ '', '0', 0 ],
    );
    for my $row (@rows) {
        my ($fields, $got, $expected, $matches) = @$row;
        my $reply = $server->run('import sys; sys.stdout.buffer.write(sys.stdin.buffer.read())', %$fields, cases => [ { stdin => $got, expected => $expected } ]);
        is(verdicts($reply), $matches ? 'accepted' : 'wrong_answer', to_json([ $fields, map { substr $_, 0, 9 } $got, $expected ]));
    }
};

has_fields(
    $server->run('import sys; print(sys.argv[1:], input())', stdin => 'top', args => ['t'], cases => [ {}, { stdin => 'own', args => [] } ]),
    { 'cases.0.stdout' => "['t'] top\n", 'cases.1.stdout' => "[] own\n" },
    "the request's stdin and args stand in for a case's"
);
is(verdicts($server->run('print(1)', stopOnFailure => true, cases => [ {}, { expected => '2' }, {} ])),
    'accepted wrong_answer skipped', 'stopOnFailure');
has_fields(
    $server->run('print("x" * 999_999)', cases => [ ({ expected => 'x' x 999_999 }) x 1, ({}) x 10 ]),
    { passed => 11, truncated => ['cases'], 'cases.7.truncated' => absent, 'cases.10.truncated' => ['stdout'], 'cases.10.stdout' => 'x' x 1024 },
    'the output of all cases together is bounded'
);
has_fields($server->run('open("/open/x", "w")', uri => '/rw/demo/exec', cases => [ {} ]),
    { 'cases.0.stderr' => qr/Read-only/ }, 'a writable mount is read-only for cases');
is(verdicts($server->run('import os; os.rename("/tmp/a", "/tmp/c")', uri => '/rw/demo/exec', cases => [ {}, {} ])),
    'runtime_error runtime_error', 'and cannot be moved');
has_fields($server->run('print(read("/etc/hostname")["content"], end="")', cases => [ {}, {} ]),
    { 'cases.1.stdout' => "miniapp\n", toolCallCount => 2 }, 'cases have tools');

subtest 'a defined language' => sub {
    my $make = 'echo note >&2; echo junk > junk.o; cp /usr/bin/%s made';

    has_fields(
        $server->run(sprintf($make, 'echo'), language => 'made', args => ['{memory_mb} b'], limits => { memory => 64 << 20 }),
        { ok => true, stdout => "64 {memory_mb} b\n", artifacts => [], 'compile.ok' => true, 'compile.stderr' => "note\n" },
        'is compiled, and then run'
    );
    has_fields($server->run(sprintf($make, 'touch'), language => 'made', limits => { memory => 64 << 20 }),
        { 'artifacts.0.name' => '64', 'artifacts.1' => absent }, 'only the program makes artifacts');
    has_fields($server->run('import os; os.execv("/bin/true", ["true"])', language => 'plain'), { stderr => qr/PermissionError/ }, 'it starts no other');
    has_fields($server->run('true', language => 'made'), { exitCode => 127, stderr => qr{cannot run ./made} }, 'nor itself, if it was not made');
    has_fields(
        $server->run('echo no; touch a; exit 2', language => 'made', cases => [ {} ]),
        { status => 'error', error => qr/compiled.*no/s, 'compile.exitCode' => 2, 'cases.0.verdict' => 'skipped', passed => 0 },
        'a failed compile skips the cases'
    );
    has_fields($server->run('sleep 60', language => 'made', uri => '/short/demo/exec'),
        { 'compile.ok' => false, error => qr/time limit of 300ms/ }, 'a compile has a limit of its own');
    has_fields($server->get->reply, { 'languages.1.version' => '7.1', 'languages.2.version' => undef }, 'discovery has its version');
};

subtest 'a tree of files' => sub {
    my @files = map { { path => $_, content => 'a', executable => $_ eq 'run' ? true : false } } qw(run d/same d/changed);

    has_fields(
        $server->run('import os; open("d/changed", "w").write("b"); os.access("run", os.X_OK), os.access("d/same", os.X_OK)', files => \@files),
        { result => [ true, false ], 'artifacts.0.name' => 'd/changed', 'artifacts.1' => absent, 'inputs.0' => '/tmp/outputs/run' },
        'is writable, and only what changes is an artifact'
    );
    $server->run('import os; os.symlink("/run/miniapp", "d")', session => 's');
    has_fields($server->run('1', session => 's', files => \@files), { errorCode => 'invalid_file' }, 'follows no link of a session');
    has_fields($server->run('os.listdir()', session => 's'), { result => ['d'] }, 'which goes on unchanged');
};

has_fields(
    $server->run('import time; time.sleep(int(input()))', uri => '/short/demo/exec', programs(qw(0 15 0))),
    { status => 'timeout', limit => 'time', error => qr/last 2 of 3/, passed => 1, 'cases.1.verdict' => 'skipped' },
    'batch_time skips what is left'
);
has_fields($server->run('1', uri => '/short/demo/exec', cases => [ { stdin => 'x' x (1 << 20) } ]),
    { errorCode => qr/too_large/ }, 'an input that does not fit is no verdict');

subtest 'a long batch' => sub {
    my $running = sub { $server->get('/status')->reply->{running} };
    my $batch   = $server->submit('import time; time.sleep(0.05)', user => 'judge', cases => [ ({}) x 1000 ]);

    wait_until 'it runs', $running;
    has_fields($server->run('6 * 7', user => $_), { result => 42 }, "gives way to a run of $_") for qw(other judge);
    ok(!$batch->is_answered, 'and goes on');
    $batch->disconnect;
    eventually 'until its client leaves', sub { $running->() == 0 && $server->get('/status')->reply->{queued} == 0 };

    $batch = $server->submit('import time; time.sleep(0.11)', uri => '/short/demo/exec', user => 'judge', cases => [ ({}) x 4 ]);
    wait_until 'another runs', sub { $batch->is_answered || $running->() };
    $server->run('import time; time.sleep(3)');
    has_fields($batch->reply, { passed => 4 }, 'the time that it gives way does not count');

    $batch = $server->submit('import time; time.sleep(15)', cases => [ {} ]);
    wait_until 'a case sleeps', sub { $server->get('/status')->reply->{running} };
    wait_until 'it is lost', sub {
        kill KILL => grep { command_line($_) =~ /miniapp-jailer/ } children($server->helper);
        $batch->is_answered;
    };
    like($batch->status, qr/^50[23]$/, 'a failure of the host is no verdict');
};

my %call = (name => 'execute_code', arguments => { code => 'print(1)', cases => [ {}, { expected => '2' } ] });
has_fields(
    $server->request(POST => '/mcp/demo/mcp', body => { jsonrpc => '2.0', id => 1, method => 'tools/call', params => \%call })->reply,
    { 'result.isError' => true, 'result.content.0.text' => qr/^1: accepted.*^2: wrong_answer, stdout "1\\n"/ms },
    'a model reads the verdicts'
);

my $stream = $server->request(
    POST => '/mini-apps/demo/exec', headers => { Accept => 'text/event-stream' },
    body => { code => 'print("\1" * 300_000)', stopOnFailure => true, cases => [ {}, { expected => '' }, {} ] }
)->body;
is_json(
    [ map { [ @{ from_json($_) }{qw(index verdict)} ] } $stream =~ /^event: case\ndata: (.*)$/mg ],
    [ [ 0, 'accepted' ], [ 1, 'wrong_answer' ], [ 2, 'skipped' ] ],
    'each case is an event'
);

like(
    $server->request(
        POST => '/mini-apps/demo/exec', headers => { Accept => 'text/event-stream' },
        body => { code => 'echo note; cp /usr/bin/echo made', language => 'made' }
    )->body,
    qr/\Aevent: stdout\ndata: [{]"text":"512\\n"[}]\n\nevent: result\n/,
    "so is a program's output, and not its compiler's"
);

done_testing;
