"""Builds, changes to sandboxes, and the check that each acknowledged one has lasted."""

import api
import system
from nginx import USERS
from verdict import Wrong, expect

PACKAGE = "soaked"  # and the sandbox that runs use

CHANGES_PER_WORKSPACE = 10  # within its budget


class Build:
    """A sandbox with a package of its own, which starts an installer."""

    def __init__(self, address, packages, name, workspace):
        self.address, self.name, self.workspace = address, name, workspace
        packages.publish(name)
        fields = {"name": name, "language": "python", "dependencies": [name]}
        self.uri = "/sandboxes/" + self._ask("POST", "/sandboxes", fields)["sandbox"]["id"]

    def finish(self, may_fail=False):
        """One that may fail has to succeed when an edit retries it."""
        sandbox = system.wait_until(f"the sandbox {self.name} is built", self._if_finished)
        if sandbox["buildStatus"] == "ready":
            fields = {"code": f"import {self.name}; {self.name}.answer", "sandbox": self.name}
            expect("the package's answer", self._ask("POST", api.FULL, fields)["result"], 42)
        elif may_fail:
            self._ask("PATCH", self.uri, {"name": self.name})
            self.finish()
        else:
            raise Wrong(f"a build failed: {sandbox}")

    def delete(self):
        self._ask("DELETE", self.uri)

    def _if_finished(self):
        sandbox = self._ask("GET", self.uri)["sandbox"]
        return sandbox["buildStatus"] in ("ready", "failed") and sandbox

    def _ask(self, method, uri, fields=None):
        return api.ask(self.address, method, uri, USERS[0], fields, self.workspace)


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
