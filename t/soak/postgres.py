"""A throwaway PostgreSQL that trusts everyone, on a socket in its folder."""

import glob
import os
import shutil
import subprocess

from system import NOBODY, GaveUp


class Postgres:
    def __init__(self, folder, roles):
        self.folder = folder
        self.user = NOBODY if os.geteuid() == 0 else None
        found = glob.glob("/usr/lib/postgresql/*/bin/initdb")
        if not found:
            raise GaveUp("PostgreSQL is not installed")
        self.programs = os.path.dirname(max(found))

        folder.mkdir()
        if self.user:
            shutil.chown(folder, self.user, self.user)
        self._run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "-N")
        self._run("postgres", "--single", "-F", "-c", "log_checkpoints=off", "postgres",
                  script="".join(f"CREATE ROLE {role} LOGIN\n" for role in roles))

    def start(self):
        self._run("pg_ctl", "start", "-l", "log", "-o",
                  f"-F -h '' -k {self.folder} -B 16MB -c dynamic_shared_memory_type=mmap")

    def stop(self, mode="fast"):
        if (self.folder / "data/postmaster.pid").exists():
            self._run("pg_ctl", "stop", "-m", mode)

    def _run(self, program, *arguments, script=""):
        subprocess.run([f"{self.programs}/{program}", *arguments], cwd=self.folder,
                       env={"PGDATA": "data"}, user=self.user, group=self.user, check=True,
                       input=script.encode(), stdout=subprocess.DEVNULL, start_new_session=True)
