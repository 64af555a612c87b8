#!/usr/bin/perl

# Each layer of a jail, as the code inside finds it.

use v5.30;
use warnings;

use Test::Miniapp;
use Test::Miniapp::Gate qw(gated hold_running release);

my @NAMESPACES = qw(user mnt pid net ipc uts cgroup);

my $server = start_server(gated());
my $held   = hold_running($server, 'held', first => <<'END');
import os
print(*(os.readlink(f'/proc/self/ns/{name}') for name in os.listdir('/proc/self/ns')))
END
my $inside = $server->run('import os; {n: os.readlink(f"/proc/self/ns/{n}") for n in params}',
    params => \@NAMESPACES)->{result};

my @jailed = descendants($server->helper);
ok(@jailed >= 2, 'the host sees the processes of a jail');
is_deeply([ grep { read_file("/proc/$_/status") =~ /^[UG]id:.*\b0\b/m } $server->helper, @jailed ],
    [], 'neither they nor the helper are root on the host');

release($server, 'held');
for my $name (@NAMESPACES) {
    like($inside->{$name}, qr/^$name:/, "a jail has a $name namespace");
    isnt($inside->{$name}, readlink "/proc/self/ns/$name", "  that is not the host's");
    like($held->reply->{stdout}, qr/^(?!.*\Q$inside->{$name}\E).*$name:/, "  nor another jail's");
}
undef $server;

run_blocks(files => { 'secret.txt' => 'swordfish' });
done_testing;

__DATA__

=== user: one unprivileged identity
--- code
import getpass, os, pwd
[os.getresuid(), os.getresgid(), pwd.getpwuid(1000).pw_name, getpass.getuser(),
 open('/proc/self/uid_map').read().split()[::2]]
--- result: [[1000, 1000, 1000], [1000, 1000, 1000], "miniapp", "miniapp", ["1000", "1"]]

=== pid: only init and the code, which is not pid 1
--- code
import os
[os.getpid() != 1, {int(p) for p in os.listdir('/proc') if p.isdigit()} - {1, os.getpid()} == set()]
--- result: [true, true]

=== net: a loopback of its own, on which nginx does not listen
--- code
import errno, socket
with socket.create_server(('127.0.0.1', 0)) as own:
    socket.create_connection(own.getsockname()).close()
[errno.errorcode[socket.socket().connect_ex(('127.0.0.1', @PORT@))],
 open('/proc/net/route').read().splitlines()[1:]]
--- result: ["ECONNREFUSED", []]

=== uts: not the host's name
--- fields eval: require Sys::Hostname; { params => Sys::Hostname::hostname() }
--- code
import socket
socket.gethostname() == params
--- result: false

=== mount: the root and the runtime are read-only
--- code
import os
[path for path in ('/', '/usr', '/usr/lib', '/etc', '/opt/miniapp')
 if not os.statvfs(path).f_flag & os.ST_RDONLY]
--- result: []

=== mount: the host's other folders are absent
--- code
import os
[path for path in ('@ROOT@/secret.txt', '/root', '/var/log', '/sys/kernel', '/etc/nginx',
                   '/etc/shadow', '/etc/apt') if os.path.lexists(path)]
--- result: []

=== mount: /etc/passwd is made up
--- code
import pwd
sorted({user.pw_name for user in pwd.getpwall()} - {'root', 'nobody'})
--- result: ["miniapp"]

=== mount: only harmless devices
--- code
import os, stat
devices = {name for name in os.listdir('/dev')
           if stat.S_IFMT(os.lstat('/dev/' + name).st_mode) in (stat.S_IFCHR, stat.S_IFBLK)}
['null' in devices, sorted(devices - {'null', 'zero', 'full', 'random', 'urandom', 'tty', 'ptmx'})]
--- result: [true, []]

=== no capabilities, no new privileges, and a seccomp filter
--- code
dict(line.split()[:2] for line in open('/proc/self/status') if line[:3] in ('Cap', 'NoN', 'Sec'))
--- reply eval
{ 'result.NoNewPrivs:' => '1', 'result.Seccomp:' => '2',
  map { ("result.Cap$_:" => '0' x 16) } qw(Inh Prm Eff Bnd Amb) }

=== seccomp: calls outside the allowlist fail, and the code goes on
Unfiltered, each of these would succeed, or fail in another way on its null arguments.
--- code
import ctypes, errno
libc = ctypes.CDLL(None, use_errno=True)
number = ctypes.CDLL('libseccomp.so.2').seccomp_syscall_resolve_name

def is_denied(name, first=0):
    assert number(name.encode()) >= 0, name
    result = libc.syscall(*map(ctypes.c_long, (number(name.encode()), first, 0, 0, 0, 0, 0)))
    return result == -1 and ctypes.get_errno() in (errno.EPERM, errno.ENOSYS)

CLONE_NEWUSER, CLONE_SIGHAND, PTRACE_PEEKTEXT = 0x10000000, 0x800, 1
calls = [(name,) for name in '''getpid memfd_create shmget semget msgget add_key request_key keyctl
    io_uring_setup inotify_init1 process_vm_readv setns clone3 mount chroot perf_event_open
    name_to_handle_at'''.split()]
calls += [('ptrace', PTRACE_PEEKTEXT), ('unshare', CLONE_NEWUSER),
          ('clone', CLONE_NEWUSER | CLONE_SIGHAND)]
[call[0] for call in calls if not is_denied(*call)]
--- result: ["getpid"]

=== seccomp: only ordinary kinds of socket can be made
--- code
import socket

def can_make(family, kind):
    try:
        socket.socket(getattr(socket, family), kind).close()
    except OSError:
        return False
    return True

[family for family in ('AF_UNIX', 'AF_INET', 'AF_VSOCK', 'AF_PACKET', 'AF_ALG')
 if can_make(family, socket.SOCK_STREAM) or can_make(family, socket.SOCK_SEQPACKET)]
--- result: ["AF_UNIX", "AF_INET"]

=== seccomp: a pipe cannot be enlarged
--- code
import fcntl, os
fcntl.fcntl(os.pipe()[0], fcntl.F_SETPIPE_SZ, 1 << 17)
--- reply_like: error: PermissionError

=== seccomp: no other program can be started
--- code
import subprocess
subprocess.run(['/usr/bin/true'])
--- reply_like: error: PermissionError

=== Landlock: one of the 16 rulesets that a process can have is already there
--- needs: landlock
--- code
import ctypes
CREATE_RULESET, RESTRICT_SELF, EXECUTE = 444, 446, 1
syscall = ctypes.CDLL(None).syscall
ruleset = syscall(CREATE_RULESET, ctypes.byref(ctypes.c_uint64(EXECUTE)), 8, 0)
0 < sum(syscall(RESTRICT_SELF, ruleset, 0) == 0 for _ in range(20)) < 16
--- result: true

=== rlimits: low, and hard
--- code
from resource import *
[getrlimit(RLIMIT_CORE)[1] <= 1, 0 < getrlimit(RLIMIT_NOFILE)[1] <= 4096, 0 < getrlimit(RLIMIT_NPROC)[1] <= 128]
--- result: [true, true, true]

=== cgroup: the jail sees itself at the root
--- code
sorted({line.strip().split(':', 2)[2] for line in open('/proc/self/cgroup')})
--- result: ["/"]

=== seccomp: a socket cannot linger, which would put the helper to sleep on closing it
--- code
import socket, struct
link = socket.socket()
link.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack('ii', 1, 60))
struct.unpack('ii', link.getsockopt(socket.SOL_SOCKET, socket.SO_LINGER, 8))[0]
--- result: 0

=== rlimits: the limit that keeps core dumps from the host's handler cannot be changed
--- code
import resource
before = resource.getrlimit(resource.RLIMIT_CORE)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.getrlimit(resource.RLIMIT_CORE) == before
--- result: true
