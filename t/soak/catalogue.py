"""Changes to sandboxes, and the check that each acknowledged one has lasted."""

import api
import system
from verdict import Wrong

PACKAGE = "soaked"
SANDBOX = "shared"

CHANGES_PER_WORKSPACE = 10  # within its budget


def add_shared(address):
    """The sandbox that runs use."""
    fields = {"name": SANDBOX, "language": "python", "dependencies": [PACKAGE]}
    uri = "/sandboxes/" + api.ask(address, "POST", "/sandboxes", "admin", fields)["sandbox"]["id"]
    system.wait_until("the sandbox is built", lambda: api.ask(
        address, "GET", uri, "admin")["sandbox"]["buildStatus"] == "ready")


class Workspaces:
    """One caller's. Each has one sandbox or none, so its state is a list of at most one name."""

    def __init__(self, owner, address):
        self.owner = owner
        self.address = address
        self.possible = {}  # states, by workspace
        self.current = None
        self.changes_left = 0

    def change(self, user, name, random):
        if self.changes_left == 0:
            self.current = f"{self.owner}-{len(self.possible)}"
            self.possible[self.current] = [[]]
            self.changes_left = CHANGES_PER_WORKSPACE

        found = self.check(self.current)
        fields = {"name": name, "language": "python",
                  "dependencies": random.choice([[], [PACKAGE]])}
        if not found:
            self._send("POST", "/sandboxes", user, fields)
        elif random.random() < 0.8:
            self._send("PATCH", f"/sandboxes/{found[0]['id']}", user, fields)
        else:
            self._send("DELETE", f"/sandboxes/{found[0]['id']}", user, None)

    def _send(self, method, uri, user, fields):
        """An unanswered change may be made at any time, so its workspace gets no other."""
        state = [(fields["name"], fields["dependencies"])] if fields else []
        left, self.changes_left = self.changes_left, 0
        self.possible[self.current].append(state)

        reply = api.ask(self.address, method, uri, user, fields, self.current)
        self.possible[self.current] = [state]
        self.changes_left = left - 1
        if fields and reply["sandbox"]["name"] != fields["name"]:
            raise Wrong(f"{fields} was answered with {reply}")

    def check(self, workspace):
        found = api.ask(self.address, "GET", "/sandboxes", "admin", None, workspace)["sandboxes"]
        state = [(each["name"], each["dependencies"]) for each in found]
        if state not in self.possible[workspace]:
            raise Wrong(f"{workspace} has {state}, and not one of {self.possible[workspace]}")
        return found

    def check_all(self):
        for workspace in self.possible:
            self.check(workspace)
