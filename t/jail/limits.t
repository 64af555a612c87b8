#!/usr/bin/perl

# Every limit holds over a run's whole process tree, with cgroups and without.
# The programs here overstep a limit by a bounded amount, so that a broken one harms nothing.

use v5.30;
use warnings;

use Test::Miniapp;
use Test::Miniapp::Gate qw(gated hold_running release);

my %LIMITS = (
    plain     => 'time=60s',
    time      => 'time=700ms',
    cpu       => 'cpu=300ms',
    memory    => 'memory=64m',
    processes => 'processes=8',
    disk      => 'disk=2m',
    output    => 'output=1k',
    tools     => 'tool_calls=3; miniapp_tools json_parse',
);

# Runs a function in several processes, and waits for them.
my $IN_CHILDREN = <<'END';
import os, time
def in_children(count, work):
    for _ in range(count):
        if os.fork() == 0:
            try:
                work()
            finally:
                os._exit(0)
    for _ in range(count):
        os.wait()
END

my $server;

sub limited {
    my ($limit, $code, $expected, $name, %fields) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    return has_fields($server->run("$IN_CHILDREN$code", uri => "/$limit/exec", %fields), $expected, $name);
}

sub check_time {
    my %timeout = (ok => false, status => 'timeout', error => qr/time/i);
    limited(time => 'time.sleep(600)', { %timeout, error => qr/700 ?ms|0\.7 ?s/ }, 'time names its value');
    limited(plain => 'time.sleep(600)', \%timeout, 'timeoutMs lowers it', timeoutMs => 100);
    limited(time => <<~'END', \%timeout, 'it can be neither raised nor dodged', timeoutMs => 600_000);
        import signal
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        in_children(1, lambda: (os.setsid(), time.sleep(600)))
        END
    return;
}

sub check_cpu {
    my %spent = (status => 'timeout', error => qr/cpu/i, 'usage.cpuMs' => sub { $_[0] >= 250 });
    limited(cpu => "print('so far')\nwhile True: pass", { %spent, stdout => "so far\n" }, 'cpu keeps the output');
    limited(cpu => <<~'END', \%spent, 'cpu counts children that have exited');
        def spin():
            while time.process_time() < 0.05:
                pass
        for _ in range(100):
            in_children(1, spin)
        END
    limited(cpu => <<~'END', \%spent, 'and children that nobody waits for');
        import signal
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        for _ in range(30):
            reader, writer = os.pipe()
            if os.fork() == 0:
                while time.process_time() < 0.1:
                    pass
                os._exit(0)
            os.close(writer)
            os.read(reader, 1)
        END
    return limited(cpu => 'time.sleep(0.4)', { status => 'ok' }, 'sleep is not cpu');
}

sub check_memory {
    my %full = (ok => false, status => 'memory', error => qr/memory/i);
    limited(memory => 'len(b"x" * (16 << 20))', { result => 16 << 20 }, 'memory within the limit');
    limited(memory => <<~'END', { %full, stdout => "so far\n" }, 'memory keeps the output');
        print('so far', flush=True)
        held = [b'x' * (1 << 20) for _ in range(200)]
        time.sleep(20)
        END
    limited(memory => <<~'END', \%full, 'memory is summed over processes');
        in_children(6, lambda: (bytearray(b'x') * (24 << 20), time.sleep(20)))
        END
    return limited(memory => <<~'END', \%full, 'shared mappings are memory too');
        import mmap
        shared = mmap.mmap(-1, 200 << 20)
        for _ in range(200):
            shared.write(b'x' * (1 << 20))
        time.sleep(20)
        END
}

sub check_processes {
    my %start = (
        processes => 'os.fork() or (time.sleep(600), os._exit(0))',
        threads   => 'threading.Thread(target=time.sleep, args=(600,), daemon=True).start()',
    );
    for my $kind (sort keys %start) {
        limited(processes => <<~"END", { result => sub { $_[0] >= 6 && $_[0] <= 8 } }, "$kind are capped");
            import threading
            count = 1
            try:
                while count < 50:
                    $start{$kind}
                    count += 1
            except (BlockingIOError, RuntimeError):
                pass
            count
            END
    }
    return;
}

sub check_disk {
    my %full = (status => 'error', error => qr/No space left|File too large/);
    limited(disk => 'open("/tmp/a", "wb").write(bytes(1 << 20))', { result => 1 << 20 }, 'disk within the limit');
    limited(disk => <<~'END', \%full, 'disk is summed over the writable folders');
        for folder in '/tmp', '/dev/shm', os.environ['HOME'], '.':
            with open(folder + '/a', 'wb') as file:
                file.write(bytes(600 << 10))
        END
    return limited(disk => 'for n in range(100000): open(f"/tmp/{n}", "w").close()', \%full, 'empty files run out');
}

sub check_output {
    limited(output => 'print("x" * 1023)', { stdout => qr/^x{1023}\n\z/, truncated => [] }, 'output that just fits');
    limited(output => 'print("start" + "x" * 3000000); 7',
        { stdout => 'start' . 'x' x 1019, truncated => ['stdout'], result => 7 }, 'output keeps its start');
    limited(output => 'in_children(4, lambda: os.write(2, b"e" * 500))',
        { stderr => 'e' x 1024, truncated => ['stderr'] }, 'output is summed over processes');
    limited(output => '"r" * 5000', { result => qr/^r{1000,1024}\z/, truncated => ['result'] }, 'so is a result cut');
    return limited(output => 'while True: print("y" * 999)', { status => 'timeout' }, 'a flood ends', timeoutMs => 300);
}

sub check_tool_calls {
    return limited(tools => <<~'END', { stdout => '+++---' }, 'tool calls are counted over processes');
        def call():
            try:
                json_parse('1')
                os.write(1, b'+')
            except ToolError:
                os.write(1, b'-')
        for _ in range(6):
            in_children(1, call)
        END
}

for my $cgroup (qw(required off)) {
    subtest "miniapp_cgroup $cgroup" => sub {
        plan skip_all => lacks('cgroup') if $cgroup eq 'required' && lacks('cgroup');
        $server = start_server(gated(
            http_config => "miniapp_cgroup $cgroup; miniapp_pool running=4;",
            config      => join("\n",
                map {"location = /$_/exec { miniapp_exec; miniapp_limit $LIMITS{$_}; }"} sort keys %LIMITS),
        ));
        my $bystander = hold_running($server, 'bystander', uri => '/plain/exec', user => 'bob');

        $_->() for \&check_time, \&check_cpu, \&check_memory, \&check_processes, \&check_disk,
            \&check_output, \&check_tool_calls;

        release($server, 'bystander');
        has_fields($bystander->reply, { result => 'bystander' }, 'another run was not hurt');
        undef $server;
    };
}

done_testing;
