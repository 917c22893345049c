#!/usr/bin/env bash
# Compares a warm lane with a cold one, file by file, for each real installer. It needs the network, and them on PATH.
#   tests/warm-lanes.sh [INSTALLER...]
# shellcheck disable=SC2317  # Each app is a function that is called by its name.
set -euo pipefail
top=$(cd "$(dirname "$0")/.." && pwd)
if [[ -z ${CCAM_PROGRAMS-} ]]; then cargo build --quiet --manifest-path "$top/Cargo.toml"; fi
work=$(mktemp -d)
export PATH=${CCAM_PROGRAMS:-$top/target/debug}:$PATH LANES_ROOT=$work/lanes
trap 'ccamctl daemon stop &>/dev/null; rm -rf "$work"' EXIT

node_app() {
  mkdir -p packages/ui
  echo '{"name": "ui", "version": "1.0.0", "dependencies": {"semver": "7"}}' >packages/ui/package.json
  echo '{"private": true, "workspaces": ["packages/*"], "devDependencies": {"vite": "*"},
    "scripts": {"test": "vite --version"}}' >package.json
  printf '%s\n' node_modules .yarn '.pnp.*' >.gitignore
}
python_app() {
  mkdir -p src/shop tests
  touch src/shop/__init__.py
  printf '%s\n' 'import os, shop' 'def test_own_code(): assert shop.__file__.startswith(os.getcwd())' >tests/test_it.py
  printf '%s\n' '[project]' 'name = "shop"' 'version = "1"' 'dependencies = ["flask", "pytest"]' \
    '[build-system]' 'requires = ["setuptools"]' 'build-backend = "setuptools.build_meta"' >pyproject.toml
  printf '%s\n' .venv __pycache__ '*.egg-info' >.gitignore
}
app_npm() { node_app && npm install --package-lock-only; }
app_pnpm() { node_app && echo 'packages: [packages/*]' >pnpm-workspace.yaml && pnpm install --lockfile-only; }
app_yarn() { node_app && yarn install; }
app_yarn_berry() {
  node_app && npm install --prefix "$work/berry" @yarnpkg/cli-dist
  echo "yarnPath: $work/berry/node_modules/@yarnpkg/cli-dist/bin/yarn.js" >.yarnrc.yml && yarn install
}
app_bun() { node_app && bun install --lockfile-only; }
app_uv() { python_app && uv lock; }
# The profile would prefer uv, unless pip is configured with an index.
app_pip() { python_app && export PIP_INDEX_URL=${PIP_INDEX_URL:-https://pypi.org/simple}; }

# Copies the lane as it was made into that folder, runs its tests, and removes it.
make_lane() {
  ccamctl add same &>"$work/$1.log"
  rm -rf "${work:?}/$1" && cp -a "$(ccamctl path same)" "$work/$1"
  ccamctl hook test same &>"$work/test.log" || { cat "$work/test.log" && false; }
  ccamctl remove same --yes --force &>/dev/null
}

(($#)) || set -- npm pnpm yarn yarn_berry bun uv pip
for name; do
  mkdir -p "$work/$name" "$LANES_ROOT" && cd "$work/$name"
  "app_$name" </dev/null &>"$work/app.log" || { cat "$work/app.log" && false; }
  git init --quiet && git add --all
  git -c user.name=Test -c user.email=test@example.invalid commit --quiet --message 'A new app'
  echo 'LANE_SPARES = 1' >"$LANES_ROOT/config.toml"
  ccamctl profile init &>/dev/null
  make_lane warm
  grep -q 'a copy of a kept install' "$work/warm.log" || { cat "$work/warm.log" && false; }
  echo 'LANE_SPARES = 0' >"$LANES_ROOT/config.toml"
  make_lane cold
  make_lane again
  ccamctl gc --all --yes &>/dev/null
  echo -n "$name: " && python3 "$top/tests/compare-installs.py" "$work"/{warm,cold,again}
done
