"""psql_query of many rows, against psycopg2 fetching them as dicts."""

from __future__ import annotations

import contextlib
import glob
import os
import shutil
import subprocess
import tempfile
import time
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace

import psycopg2

import speed
from report import Row, cost
from server import serving
from workloads import Workload

ROWS = 10_000
GOAL = 2
NOBODY = 65534
QUERY = "SELECT * FROM sale"
TABLE = f"""
    CREATE TABLE sale AS
    SELECT n AS id, 'customer ' || n % 97 AS name, n * 0.37::float8 AS amount, n % 2 = 0 AS paid,
           timestamp '2025-01-01' + n * interval '1 minute' AS at
    FROM generate_series(1, {ROWS}) n"""


def rows(workload: Workload, options: Namespace) -> Iterator[Row]:
    with cluster() as folder, contextlib.closing(
            psycopg2.connect(host=folder, user="postgres")) as connection:
        connection.autocommit = True
        connection.cursor().execute(TABLE)
        querying = replace(
            workload,
            expression=f"sum(row['id'] for row in psql_query('bench', '{QUERY}')['rows'])",
            answer=ROWS * (ROWS + 1) // 2,
            directives="miniapp_tools psql_query;"
                       f"miniapp_database bench host={folder} user=postgres;")

        def direct() -> float:
            start = time.perf_counter()
            with connection.cursor() as cursor:
                cursor.execute(QUERY)
                names = [column.name for column in cursor.description]
                found = [dict(zip(names, row)) for row in cursor.fetchall()]
            querying.check(sum(row["id"] for row in found), found[:1])
            return time.perf_counter() - start

        with serving(querying, options.build) as server, server.client() as run:
            ours, theirs = speed.unhurried(options.seconds, workload.pause, run, direct)

    yield cost(f"psql_query, {ROWS:,} rows", ours, theirs, GOAL, "psycopg2")


@contextlib.contextmanager
def cluster() -> Iterator[str]:
    """A throwaway PostgreSQL that trusts everyone. Gives the folder of its socket."""
    programs = os.path.dirname(max(glob.glob("/usr/lib/postgresql/*/bin/initdb")))
    user = NOBODY if os.geteuid() == 0 else None

    with tempfile.TemporaryDirectory(dir=os.environ.get("MINIAPP_SCRATCH")) as folder:
        def run(program: str, *arguments: str) -> None:
            subprocess.run([f"{programs}/{program}", "-D", "data", *arguments], cwd=folder, env={},
                           user=user, group=user, stdout=subprocess.DEVNULL, check=True)

        os.chmod(folder, 0o755)
        if user:
            shutil.chown(folder, user, user)
        run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        run("pg_ctl", "start", "-l", "log", "-o", f"-F -h '' -k {folder}")
        try:
            yield folder
        finally:
            run("pg_ctl", "stop", "-m", "immediate")
