#!/usr/bin/perl

# The exec tool, and that no program can be started without it.

use v5.30;
use warnings;

use Test::Miniapp;

my $server = start_server(
    location => 'miniapp_tools exec read; miniapp_env REGION eu;',
    config   => <<~'END',
        location = /none/exec { miniapp_exec; miniapp_tools read; }
        location = /taken/exec {
            miniapp_exec;
            miniapp_define_tool exec /elsewhere;
            miniapp_tools exec;
        }
        location = /elsewhere { internal; return 200 '"elsewhere"'; }
        END
);

# What exec() returns, or its ToolError's members with the text as "message".
sub call_exec {
    my (%arguments) = @_;
    my $reply = $server->run(<<~'END', params => \%arguments);
        try:
            answer = exec(**params)
        except ToolError as error:
            answer = {**vars(error), "message": str(error)}
        answer
        END
    return $reply->{result} // diag($reply->{error});
}

has_fields(
    call_exec(command => 'echo out; printf "\xff" >&2; cat; pwd; echo $REGION'),
    { stdout => "out\n/tmp/outputs\neu\n", stderr => "\x{fffd}", exitCode => 0, summary => qr/code 0/ },
    'output, empty input, and the folder and environment of the run'
);
has_fields(
    call_exec(command => 'echo $PWD $REGION $A', cwd => '..', env => { A => 'a b', REGION => 'us' }),
    { stdout => "/tmp us a b\n" },
    'cwd and env'
);
has_fields(
    call_exec(command => 'echo /proc/self/fd/*; yes | head -1; echo ${PIPESTATUS[0]}'),
    { stdout => qr{\A(?:/proc/self/fd/[0-3]\s){4}y\n141\n\z} },
    'no descriptor or ignored signal is inherited'
);
has_fields(
    call_exec(command => 'echo some; seq 2000 >&2; exit 3'),
    {   exitCode => 3,
        stdout   => "some\n",
        stderr   => qr/\A1\n2\n/,
        message  => qr/\AThe command exited with code 3[.]\n[.]{3}[\d\n]{900,1024}\n2000\z/
    },
    'a non-zero exit'
);
has_fields(call_exec(command => 'kill $$'), { exitCode => 143, message => qr/signal 15/ }, 'a signal');
has_fields(call_exec(command => '-x'), { exitCode => 127, message => qr/-x: command not found/ }, 'not an option');

for my $case (
    [ { cwd     => '/gone' },           qr{"/gone" as cwd: No such file} ],
    [ { env     => { 'A=B' => 'c' } },  qr/Cannot set "A=B" in env/ ],
    [ { command => "echo a\0b" },       qr/NUL character/ ],
    [ { command => ':' . ' ' x 2**17 }, qr/too long/ ],
    )
{
    my ($arguments, $message) = @$case;
    has_fields(call_exec(command => 'echo ran', %$arguments),
        { exitCode => 126, stdout => '', stderr => '', message => $message }, "refused: $message");
}

has_fields($server->run(<<~'END'), { result => [ 'The command timed out after 200 ms.', 137 ] }, 'a timeout');
    import fcntl
    lock = open("lock", "w")
    try:
        exec(command="flock lock sleep 600 & sleep 600", timeoutMs=200)
    except ToolError as error:
        seen = [str(error), error.exitCode]
    fcntl.flock(lock, fcntl.LOCK_EX)  # free once the whole group is dead
    seen
    END

has_fields($server->run(<<~'END'), { result => [ "first\n", "alive\n" ] }, 'a background job lives on');
    first = exec(command="mkfifo go back; (read <go; echo later; echo alive >back) & echo first")
    [first["stdout"], exec(command="echo >go; cat back")["stdout"]]
    END

has_fields($server->run(<<~'END'), { result => [ 4 << 20, true, true ] }, 'output is bounded');
    answer = exec(command="yes | head -c 20M; head -c 20M /dev/zero >&2")
    [len(answer["stdout"]), 2**20 < len(answer["stderr"]) < 2**21, answer["truncated"]]
    END

has_fields($server->run(<<~'END'), { result => 'killed' }, 'a call that is given up kills its command');
    import fcntl, os, signal
    os.mkfifo("held")
    caller = os.fork()
    if caller == 0:
        exec(command="flock lock -c 'echo >held; sleep 600'")
    open("held").read()
    os.kill(caller, signal.SIGKILL)
    fcntl.flock(open("lock"), fcntl.LOCK_EX)
    "killed"
    END

my $ROUTES = <<~'END';
    import os, subprocess
    def in_child(start):
        pid = os.fork()
        if pid == 0:
            try:
                start()
            except PermissionError:
                os._exit(13)
        return os.waitpid(pid, 0)[1] == 0
    def started(start):
        try:
            return start()
        except PermissionError:
            return False
    [started(route) for route in (
        lambda: subprocess.run(["true"]).returncode == 0,
        lambda: os.system("true") == 0,
        lambda: os.waitpid(os.posix_spawn("/bin/true", ["true"], {}), 0)[1] == 0,
        lambda: in_child(lambda: os.execv("/bin/true", ["true"])),
        lambda: in_child(lambda: os.execve(os.open("/bin/true", os.O_RDONLY), ["true"], {})),
    )]
    END
my $CALL = 'tools.call("exec", {"command": "true"})';

has_fields($server->run($ROUTES), { result => [ (true) x 5 ] }, 'with exec, the code can start programs');

for my $case (
    [ 'not allowed',      { error  => qr/Tool not allowed: exec/ }, uri   => '/none/exec' ],
    [ 'narrowed away',    { error  => qr/Tool not allowed: exec/ }, tools => ['read'] ],
    [ "a location's own", { result => 'elsewhere' },                uri   => '/taken/exec' ],
    )
{
    my ($name, $expected, @fields) = @$case;
    has_fields($server->run($ROUTES, @fields), { result => [ (false) x 5 ] }, "exec is $name: no program starts");
    has_fields($server->run($CALL, @fields), $expected, "exec is $name: a call");
}

done_testing;
