"""HTTP, with a connection for each request: a reload may close an idle one as it is being used."""

import contextlib
import http.client
import json

from system import PATIENCE_SECONDS
from verdict import Failed, Wrong

PLAIN = "/mini-apps/plain/exec"
FULL = "/mini-apps/full/exec"
WORKSPACE = "common"


def ask(address, method, uri, user, fields=None, workspace=WORKSPACE, stream=False):
    """Gives the reply if it is `ok`. A stream's has the text of its events as `streamed`."""
    headers = {"X-User": user, "X-Workspace": workspace, "Connection": "close",
               "Accept": "text/event-stream" if stream else "application/json"}
    connection = http.client.HTTPConnection(*address, timeout=PATIENCE_SECONDS)
    try:
        with contextlib.closing(connection):
            connection.request(method, uri, fields and json.dumps(fields).encode(), headers)
            with connection.getresponse() as response:
                body = response.read()
    except (TimeoutError, ConnectionRefusedError) as error:
        raise Failed("no service", repr(error)) from error
    except (OSError, http.client.HTTPException) as error:
        raise Failed("connection closed", repr(error)) from error

    try:
        reply = _from_events(body) if stream and response.status == 200 else json.loads(body)
        if not reply["ok"]:
            raise Failed(_status_of(reply), reply["error"])
    except (ValueError, KeyError) as error:
        raise Wrong(f"{response.status} with {body[:300]!r} is no reply") from error
    return reply


def _status_of(reply):
    if "errorCode" in reply:
        return reply["errorCode"]
    return "ToolError" if "ToolError" in reply["error"] else reply["status"]


def _from_events(body):
    lines = [line.partition(": ")[2] for line in body.decode().split("\n")
             if line.startswith(("event: ", "data: "))]
    *earlier, (last, reply) = zip(lines[::2], map(json.loads, lines[1::2]))
    if last != "result":
        raise KeyError("result")
    return reply | {"streamed": "".join(data["text"] for name, data in earlier if name == "stdout")}
