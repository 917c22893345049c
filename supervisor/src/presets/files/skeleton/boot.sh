#!/usr/bin/env bash
set -euo pipefail

# Start each service with `harness_spawn NAME COMMAND...`, on a port that PORTS declares in profile.env:
#harness_spawn web python3 -m http.server "$WEB_PORT" --bind 127.0.0.1

echo "$PROFILE_DIR/boot.sh is a skeleton: put the command that starts the app in place of these two lines" >&2
exit 1
