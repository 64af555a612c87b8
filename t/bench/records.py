"""What a record query takes as its table grows."""

from __future__ import annotations

import contextlib
import sqlite3
from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import replace

import speed
from report import Row, cost
from server import serving
from workloads import Workload

SIZES = (100_000, 1_000_000)
GOAL = 2
CALLS = 20

# All rows are the caller's, and the type that is asked for is spread over the whole table.
FILL = """
WITH RECURSIVE up (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < :size)
INSERT INTO miniapp_observations
SELECT 'bench', n, CASE n % (:size / 100) WHEN 0 THEN 'rare' ELSE 'common' END, 'sensor',
       'Reading ' || n, NULL, json_object('n', n), '["garden"]', n * 1000000 / :size
FROM up
"""

QUERIES = {"by time": "afterDate=500000", "by type": "type='rare'"}


def growth(workload: Workload, options: Namespace) -> Iterator[Row]:
    workload = replace(workload, directives="miniapp_tools observation_query;",
                       expression="observation_query()['count']", answer=0)
    with contextlib.ExitStack() as stack:
        small, large = (stack.enter_context(_filled(workload, options.build, size))
                        for size in SIZES)
        for name, arguments in QUERIES.items():
            code = f"min(observation_query({arguments})['count'] for _ in range({CALLS}))"
            with small(code=code) as few, large(code=code) as many:
                times = speed.unhurried(options.seconds, workload.pause, few, many)
            few_ms, many_ms = ([each / CALLS for each in own] for own in times)
            yield cost(f"50 of 1,000,000 rows {name}", many_ms, few_ms, GOAL, "100,000")


@contextlib.contextmanager
def _filled(workload: Workload, build: str, size: int
            ) -> Iterator[Callable[..., contextlib.AbstractContextManager[speed.Run]]]:
    """Gives a way to make clients of a server whose store has that many observations."""
    with serving(workload, build) as server:
        with contextlib.closing(sqlite3.connect(server.root / "state/store.sqlite")) as store:
            store.execute(FILL, {"size": size})
            store.commit()
        yield replace(server, workload=replace(workload, answer=50)).client
