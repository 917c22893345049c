#!/usr/bin/env python3
"""Adds a lane, brings it up, follows its events and removes it, using only the standard library.

Run it inside a repository that has a profile:  client.py "Some title"
"""

import json
import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from typing import Any


class Refused(Exception):
    """The daemon's error: its code, the fact, and the way out."""


class Connection:
    def __init__(self, path: str) -> None:
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(path)
        self.lines = connection.makefile("rw", encoding="utf-8")

    def call(self, op: str, **arguments: object) -> Any:
        """Sends one request, and returns its reply's data."""
        request = {"op": op, "cwd": os.getcwd(), "env": dict(os.environ), **arguments}
        print(json.dumps(request), file=self.lines, flush=True)
        reply = json.loads(self.lines.readline())
        if not reply["ok"]:
            raise Refused("{code}: {message} ({hint})".format(**reply["error"]))
        return reply["data"]

    def events(self) -> Iterator[dict[str, Any]]:
        """Subscribes now, so that nothing that follows is missed."""
        self.call("events")
        return map(json.loads, self.lines)


def socket_path() -> str:
    """Also starts the daemon, which connecting alone does not."""
    status = subprocess.run(["ccamctl", "daemon", "start", "--json"], stdout=subprocess.PIPE, check=True)
    return str(json.loads(status.stdout)["data"]["socket"])


def main(title: str) -> None:
    path = socket_path()
    daemon, events = Connection(path), Connection(path).events()

    lane = daemon.call("add", title=title)
    print(f"lane {lane['id']} is {lane['status']}")
    for port in daemon.call("up", lane=lane["id"])["ports"]:
        print(f"{port['name']} is at {port['url']}")
    removed = daemon.call("remove", lane=lane["id"], confirm=True)

    for event in events:
        if event["event"] == "lane_stack" and event["lane"] == lane["id"]:
            print(f"its stack was {event['stack']}")
        elif event["event"] == "lane_removed" and event["lane"] == lane["id"]:
            break
    print(f"removed; `ccamctl undo {removed['undo']}` brings it back")


if __name__ == "__main__":
    try:
        main(sys.argv[1] if len(sys.argv) > 1 else "From Python")
    except Refused as refusal:
        sys.exit(str(refusal))
