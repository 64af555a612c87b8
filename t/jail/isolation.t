#!/usr/bin/perl

# Nothing of one run reaches another, and nothing of the host reaches a run.

use v5.30;
use warnings;

use List::Util qw(first uniq);
use Test::Miniapp;
use Test::Miniapp::Gate qw(gated hold_running release);

my $server = start_server(gated(location => 'miniapp_preload python random numpy.random;'));

my $LEAVE_TRACES = <<'END';
import builtins, ctypes, json, os, socket, time
builtins.trace = json.trace = 1
for folder in '/tmp', '/dev/shm', os.environ['HOME'], '.':
    open(folder + '/trace', 'w').close()
abstract = socket.socket(socket.AF_UNIX)
abstract.bind('\0miniapp-trace')
listener = socket.create_server(('127.0.0.1', 4000))
if os.fork() == 0:
    os.setsid()
    ctypes.CDLL(None).prctl(15, b'trace')  # PR_SET_NAME
    time.sleep(600)
END

my $FIND_TRACES = <<'END';
import builtins, glob, json, os, socket
def is_taken(family, address):
    try:
        socket.socket(family).bind(address)
    except OSError:
        return True
    return False
traces = {
    'memory': hasattr(builtins, 'trace') and hasattr(json, 'trace'),
    'file': any(os.path.exists(f + '/trace') for f in ('/tmp', '/dev/shm', os.environ['HOME'], '.')),
    'name': is_taken(socket.AF_UNIX, '\0miniapp-trace'),
    'port': is_taken(socket.AF_INET, ('127.0.0.1', 4000)),
    'process': len(glob.glob('/proc/[0-9]*')) > 2,
}
[name for name in traces if traces[name]]
END

subtest 'a jail serves one run' => sub {
    has_fields($server->run($LEAVE_TRACES . $FIND_TRACES),
        { result => [qw(memory file name port process)] }, 'a run finds its own traces');

    my $held = hold_running($server, 'tracer', first => $LEAVE_TRACES);
    has_fields($server->run($FIND_TRACES), { result => [] }, 'a concurrent run finds none');
    release($server, 'tracer');
    has_fields($held->reply,               { status => 'ok' }, 'a background process does not hold up the reply');
    has_fields($server->run($FIND_TRACES), { result => [] },   'a later run finds none');
};

subtest 'a jail is destroyed whole' => sub {
    my $held = hold_running($server, 'parent', first => $LEAVE_TRACES);
    my $daemon = wait_until 'the child has detached', sub {
        first { read_file("/proc/$_/comm") eq "trace\n" } descendants($server->helper);
    };
    release($server, 'parent');
    $held->reply;
    eventually 'with a process that left its session', sub { !is_alive($daemon) };
};

subtest 'runs do not share random numbers' => sub {
    my @draws = map { $server->run('import random, numpy; [random.random(), numpy.random.rand()]')->{result} } 1 .. 4;
    is(scalar(uniq map {@$_} @draws), 8, 'from preloaded generators');
};

subtest 'a guest inherits nothing of a request or of nginx' => sub {
    my $search = <<~'END';
        import ctypes, re
        pattern = re.compile(rb'needle-[0-9]{4}')
        found = set()
        for line in open('/proc/self/maps').readlines():
            span, rights = line.split()[:2]
            start, end = (int(n, 16) for n in span.split('-'))
            if rights.startswith('rw') and end - start < 64 << 20:
                found.update(pattern.findall((ctypes.c_char * (end - start)).from_address(start)))
        sorted(map(bytes.decode, found))
        END
    local $ENV{SECRET} = 'needle-0001';
    my $own = start_server(main_config => 'env SECRET;', config => 'location = /x { return 200 needle-0002; }');
    $own->run('"needle-0003"', params => 'needle-0004', stdin => 'needle-0005', user => 'needle-0006') for 1 .. 12;
    has_fields($own->run($search, params => 'needle-9999'), { result => ['needle-9999'] },
        'its memory holds only its own request');

    has_fields($server->run(<<~'END'), { result => [ 'file', 'pipe', 'pipe', 'socket' ] }, 'it has four descriptors');
        import os, stat
        kinds = {stat.S_IFREG: 'file', stat.S_IFIFO: 'pipe', stat.S_IFSOCK: 'socket'}
        [kinds.get(stat.S_IFMT(os.fstat(fd).st_mode), 'other')
         for fd in sorted(map(int, os.listdir('/proc/self/fd'))) if os.path.exists(f'/proc/self/fd/{fd}')]
        END
};

subtest 'init is out of reach' => sub {
    has_fields($server->run(<<~'END'), { result => [ 'environ', 'mem', 'fd/0', 'root/usr' ] }, 'of inspection');
        import os
        def is_denied(name):
            try:
                os.close(os.open('/proc/1/' + name, os.O_RDONLY))
            except PermissionError:
                return True
            return False
        list(filter(is_denied, ['stat', 'environ', 'mem', 'fd/0', 'root/usr']))
        END
    has_fields($server->run(<<~'END', timeoutMs => 300), { status => 'timeout' }, 'and of signals');
        import os, signal, time
        for number in signal.SIGTERM, signal.SIGSTOP, signal.SIGKILL:
            os.kill(1, number)
        time.sleep(600)
        END
};

subtest 'only what the configuration names is loaded early' => sub {
    has_fields($server->run('import sys, pandas; "numpy.random" in sys.modules'), { result => true }, 'a run imports');
    is_json([ map { $server->run('import sys; [n in sys.modules for n in ("numpy", "pandas")]')->{result} } 1 .. 6 ],
        [ ([ true, false ]) x 6 ], 'which later runs do not inherit');
};

subtest 'the template is confined' => sub {
    my @templates = grep { command_line($_) =~ /python/ } map { children($_) } children($server->helper);
    is(scalar @templates, 1, 'there is one');
    like(read_file("/proc/$templates[0]/status"), qr/^CapPrm:\s+0+\n.*^NoNewPrivs:\s+1\nSeccomp:\s+2/ms,
        'without capabilities, and under seccomp');
};

done_testing;
