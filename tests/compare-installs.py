"""Prints what differs between two checkouts, apart from what differs between any two installs, and fails if any does.

Usage: compare-installs.py WARM COLD COLD_AGAIN. All three were installed under the same path.
"""

import os
import re
import sys
from pathlib import Path

# Installers note the time, in these forms.
TIMES = re.compile(rb"\w{3}, \d\d \w{3} \d{4} [\d:]{8} GMT|(?<=Timestamp\": )\d+|(?<=_since_epoch\":)\d+")


def describe(top: Path) -> dict[str, tuple[int, bytes]]:
    found = {}
    for folder, folders, files in os.walk(top):
        for path in (Path(folder, name) for name in folders + files if name != ".git"):
            if path.is_symlink():
                content = os.fsencode(path.readlink())
            # A compiled module holds its source's time, and a path that Python corrects as it loads it.
            elif path.is_dir() or path.suffix == ".pyc":
                content = b""
            else:
                content = TIMES.sub(b"", path.read_bytes())
            found[str(path.relative_to(top))] = (path.lstat().st_mode, content)
    return found


warm, cold, again = (describe(Path(top)) for top in sys.argv[1:])
differing = sorted(path for path in warm.keys() | cold.keys() if warm.get(path) != cold.get(path))
unsteady = [path for path in differing if path in warm and cold.get(path) != again.get(path)]
wrong = [path for path in differing if path not in unsteady]
print(f"{len(cold)} entries; differ between any two installs: {unsteady}; differ in the warm one: {wrong}")
sys.exit(bool(wrong))
