"""Gives the lane's Python the lane's variables when it is started without them, as from an editor.

The project's tracked env file names your own database, and only these variables override it.
"""

import json
import os
import sys
from pathlib import Path


def _load() -> None:
    lane = next(folder for folder in Path(sys.prefix).resolve().parents if (folder / ".git").exists())
    if os.environ.get("LANE_DIR") == str(lane):
        return
    import subprocess

    try:
        command = ["ccamctl", "env", "--json", str(lane)]
        env = {**os.environ, "LANES_ROOT": str(lane.parent)}
        asked = subprocess.run(command, env=env, capture_output=True, check=False)
        os.environ.update(json.loads(asked.stdout)["data"])
    except (OSError, ValueError, KeyError):
        message = "without the lane's variables this could reach your own database: use `ccamctl run -- COMMAND`"
        print(message, file=sys.stderr, flush=True)
        os._exit(1)


_load()
