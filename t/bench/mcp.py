"""What MCP adds to a run."""

from __future__ import annotations

import json
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace

import speed
from report import Row
from server import http_request, serving
from workloads import Workload

LOCATION = "location = /mcp { miniapp_mcp; miniapp_user $http_x_user; }"

HEADERS = ("Accept: application/json, text/event-stream", "Content-Type: application/json",
           "MCP-Protocol-Version: 2025-11-25")


def execute_code(workload: Workload, options: Namespace) -> Iterator[Row]:
    call = {"name": "execute_code", "arguments": {"code": workload.setup + workload.expression}}
    request = http_request("POST /mcp",
                           {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call},
                           headers=HEADERS)

    with (serving(replace(workload, server_directives=LOCATION), options.build) as server,
          server.client() as plain, server.connect() as connection):
        def over_mcp() -> float:
            body, seconds = connection.exchange(request)
            reply = json.loads(body).get("result", {}).get("structuredContent", {})
            workload.check(reply.get("result"), body)
            return seconds

        times = speed.unhurried(options.seconds, workload.pause, plain, over_mcp)
    yield speed.overhead("median execute_code over MCP", *times)
