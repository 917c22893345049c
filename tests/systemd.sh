#!/usr/bin/env bash
# The service's story. tests/e2e/service.rs runs it under a private user manager, in a repository with a profile.
set -euo pipefail
trap 'echo "failed at line $LINENO" >&2' ERR
python_example=$1

# A copy of the programs, so that they can be replaced.
built=$(dirname "$(command -v ccamctl)")
bin="$HOME/my %bin \$x"
mkdir "$bin"
cp "$built/ccamctl" "$built/ccamd" "$bin"
PATH="$bin:$PATH"

field() { python3 -c "import json, sys; print(json.load(sys.stdin)['data']$1)"; }
daemon_pid() { ccamctl daemon status --json | field '["pid"]'; }
is_the_service() { [[ $(daemon_pid) == "$(systemctl --user show --value -p MainPID "$unit")" ]]; }
still_serves() {
  kill -0 "$web_pid"
  python3 -c "import urllib.request as web; assert web.urlopen('http://127.0.0.1:$port').read() == b'hello\n'"
}
is_readopted() { [[ $(ccamctl runtime one --json | field '["services"][0]["pid"]') == "$web_pid" ]]; }

ccamctl list
unit=$(ccamctl service install --json | field '["name"]')
systemctl --user is-enabled "$unit"
is_the_service
[[ $(ccamctl daemon status --json | field '["root"]') == "$LANES_ROOT" ]]

port=$(ccamctl add One --up --json | field '["ports"]["web"]')
web_pid=$(ccamctl runtime one --json | field '["services"][0]["pid"]')

before=$(daemon_pid)
systemctl --user restart "$unit"
[[ $(daemon_pid) != "$before" ]]
still_serves
is_readopted

ccamctl daemon stop
[[ $(systemctl --user show --value -p ActiveState "$unit") == inactive ]]
still_serves
is_readopted
is_the_service

cp "$built/ccamd" "$bin/new"
mv "$bin/new" "$bin/ccamd"
python3 "$python_example" "Before the restart"
ccamctl daemon restart
is_the_service
still_serves
is_readopted
python3 "$python_example" "After the restart"

ccamctl service uninstall
[[ $(systemctl --user show --value -p LoadState "$unit") == not-found ]]
still_serves
ccamctl down one
ccamctl daemon stop
echo "the stack survived it all"
