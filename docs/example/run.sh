#!/usr/bin/env bash
# Runs the bundled app in two lanes at once, removes one and brings it back. All of it happens in a temporary folder.
# It builds the programs first, unless CCAM_BIN names a folder that holds them.
set -euo pipefail
example=$(cd "$(dirname "$0")" && pwd)

if [[ -z ${CCAM_BIN:-} ]]; then
  cargo build --locked --manifest-path "$example/../../Cargo.toml"
  CCAM_BIN=${CARGO_TARGET_DIR:-$example/../../target}/debug
fi
scratch=$(mktemp -d)
PATH=$(cd "$CCAM_BIN" && pwd):$PATH
export LANES_ROOT=$scratch/lanes
unset CCAM_SOCKET
trap 'cd /; ccamctl down --all >/dev/null 2>&1; ccamctl daemon stop >/dev/null; rm -rf "$scratch"' EXIT

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}
visit() {
  local port
  port=$(eval "$(ccamctl env "$1")" && echo "$WEB_PORT")
  printf '%s answers on port %s: ' "$1" "$port"
  python3 -c "import http.client as h; c = h.HTTPConnection('127.0.0.1', $port); c.request('GET', '/'); print(c.getresponse().read().decode().strip())"
}

cp -R "$example/app" "$scratch/app"
cd "$scratch/app"
git init --quiet --initial-branch main
git add --all
git -c user.name=Example -c user.email=example@example.com -c commit.gpgSign=false commit --quiet --no-verify -m "First"

show ccamctl add "Fix login" --up
show ccamctl add "New header" --up
echo '<h1>Log in</h1>' >"$(ccamctl path fix-login)/index.html"
echo '<h1>A new header</h1>' >"$(ccamctl path new-header)/index.html"
show ccamctl list --git

show ccamctl daemon restart
echo
visit fix-login
visit new-header

show ccamctl remove fix-login --yes
show ccamctl undo
show ccamctl up fix-login
echo
visit fix-login
