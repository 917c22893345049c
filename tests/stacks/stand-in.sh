#!/usr/bin/env bash
# Plays every toolchain. It notes how it was called, and serves where the real program's documented options say to.
call="$(basename "$0") $*"
[[ $call == "python3 -m pip config list" || $* == --version || $call == "go version" ]] && exit
folder=${PWD#"$LANE_DIR"}
echo "${folder:+.$folder: }$call${GREETING:+ (with .env)}" >>"$HOME/calls"

case $call in
  "uv venv"* | "uv sync"* | "python3 -m venv"* | "pipenv sync"*)
    mkdir -p .venv/bin .venv/lib/python/site-packages
    cp "$0" .venv/bin/python
    exit
    ;;
  "tsc --watch" | *queue:listen*) exec sleep 600 ;;
  "vite dev") port=$VITE_RUBY_PORT ;;
  *) port=${SERVER_PORT:-${STREAMLIT_SERVER_PORT:-${PORT-}}} ;;
esac
[[ $call =~ (--port[ =]|runserver\ 127.0.0.1:|http.server\ )([0-9]+) ]] && port=${BASH_REMATCH[2]}
[[ -z $port ]] || exec "$REAL_PYTHON" -m http.server "$port" --bind 127.0.0.1
