# shellcheck shell=bash
harness_spawn web python3 -m http.server "$WEB_PORT" --bind 127.0.0.1
