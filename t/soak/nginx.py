"""The soak's own nginx. It is a daemon, since no other takes a binary upgrade."""

import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import system

USERS = ["ada", "bob", "cyd", "dee", "eve", "fay"]


class Nginx:
    def __init__(self, root, build, registry):
        self.root = root
        self.disk = root / "disk"
        self.artifacts = self.disk / "artifacts"
        self.cgroups = set()  # each that it was ever seen to have

        # A socket that is bound but does not listen keeps the port from everyone but nginx.
        self.reservation = socket.socket()
        self.reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.reservation.bind(("127.0.0.1", 0))
        self.address = self.reservation.getsockname()

        # The workers' user may be unable to read the build where it is.
        shutil.copy(build / "ngx_http_miniapp_module.so", root)
        shutil.copytree(build / "libexec", root / "libexec")
        self.artifacts.mkdir()
        self.artifacts.chmod(0o777)
        for user in USERS:
            (root / "users" / user).mkdir(parents=True)
            (root / "users" / user / "owner").write_text(user)

        values = {"ROOT": root, "PORT": self.address[1], "REGISTRY": registry}
        template = Path(__file__).with_name("nginx.conf.in").read_text()
        (root / "nginx.conf").write_text(re.sub(r"@(\w+)@", lambda m: str(values[m[1]]), template))

    def start(self):
        program = shutil.which("nginx") or "/usr/sbin/nginx"
        subprocess.run([program, "-p", self.root, "-c", "nginx.conf", "-e", "error.log"],
                       stdin=subprocess.DEVNULL, start_new_session=True, check=True)
        system.wait_until("nginx has started", lambda: self.master and self.helper)

    def stop(self):
        self.note_cgroups()
        self._retire(self.master, signal.SIGQUIT, [self.master])

    def destroy(self):
        """Whatever state it is in."""
        while remains := system.descendants():
            system.kill(remains)
        subprocess.run([self.root / "libexec/miniappd", "--release", "--state",
                        self.disk / "state"], check=False)

    def reload(self):
        self._retire(self.master, signal.SIGHUP, pids(self.workers))

    def upgrade(self):
        old = self.master
        os.kill(old, signal.SIGUSR2)
        system.wait_until("the new master has workers",
                          lambda: self.master not in (None, old) and self.workers)
        self._retire(old, signal.SIGQUIT, [old])

    @staticmethod
    def _retire(master, signal_number, leaving):
        os.kill(master, signal_number)
        system.wait_until("the old nginx processes have exited",
                          lambda: not any(os.path.exists(f"/proc/{pid}") for pid in leaving))

    @property
    def master(self):
        with contextlib.suppress(OSError, ValueError):
            return int((self.root / "nginx.pid").read_text())
        return None

    @property
    def workers(self):
        master = self.master
        return [each for each in self.named("nginx: worker") if each.parent == master]

    @property
    def helper(self):
        """A list, like the others. Its tasks have the same name, and another parent."""
        return [each for each in self.named("miniappd") if each.parent == os.getpid()]

    @property
    def stores(self):
        return self.named("miniapp-store")

    @property
    def jailers(self):
        forks = self.named("miniapp-jailer")
        return [each for each in forks if each.parent not in pids(forks)]

    @property
    def inits(self):
        forks = self.named("miniapp-jailer")
        return [each for each in forks if each.parent in pids(forks)]

    @property
    def templates(self):
        jailers = pids(self.jailers)
        return [each for each in system.descendants()
                if each.parent in jailers and each.command and not _is(each, "miniapp-jailer")]

    @staticmethod
    def named(name):
        return [each for each in system.descendants() if _is(each, name)]

    def note_cgroups(self):
        for init in self.inits:
            with contextlib.suppress(OSError):
                lines = Path(f"/proc/{init.pid}/cgroup").read_text()
                for controllers, path in re.findall(r"^\d+:(.*?):/(.*miniapp-[0-9a-f]{16})/",
                                                    lines, re.M):
                    self.cgroups.add(Path("/sys/fs/cgroup", controllers, path))

    def log(self):
        return (self.root / "error.log").read_text(errors="replace").splitlines()


def pids(processes):
    return {each.pid for each in processes}


def _is(process, name):
    return re.match(rf"(\S*/)?{name}", process.command)
