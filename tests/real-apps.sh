#!/usr/bin/env bash
# Makes a new app with each stack's own tools, then has `profile init` write its profile and a trial judge it.
# It needs the network, and those tools on PATH. An app that cannot be made is reported, and is no pass.
#   tests/real-apps.sh [APP...]
# shellcheck disable=SC2317  # Each app is a function that is called by its name.
set -uo pipefail
all=(vite vite_pnpm vite_stale_lock vite_yarn vite_bun next nuxt astro sveltekit react_router express drizzle prisma)
all+=(django fastapi flask rails go cargo_server cargo_library)

top=$(cd "$(dirname "$0")/.." && pwd)
if [[ -z ${CCAM_PROGRAMS-} ]]; then cargo build --quiet --manifest-path "$top/Cargo.toml" || exit; fi
work=$(mktemp -d)
export PATH=${CCAM_PROGRAMS:-$top/target/debug}:$PATH LANES_ROOT=$work/lanes LANE_SPARES=0 DO_NOT_TRACK=1
export NEXT_TELEMETRY_DISABLED=1 NUXT_TELEMETRY_DISABLED=1 ASTRO_TELEMETRY_DISABLED=1 CHECKPOINT_DISABLE=1
trap 'ccamctl daemon stop 2>/dev/null; rm -rf "$work"' EXIT

put() { mkdir -p "$(dirname "$1")" && printf '%s\n' "${@:2}" >"$1"; }
# For the stacks whose generator downloads its template from a code host.
package() {
  put .gitignore node_modules .nuxt .astro .react-router .env '*.db'
  put package.json "{\"private\": true, \"type\": \"module\", \"scripts\": {\"dev\": \"$1\"}}"
  npm install --package-lock-only "${@:2}"
}
new_vite() { npx --yes create-vite@latest . --template react-ts --no-interactive; }

app_vite() { new_vite && npm install --package-lock-only; }
app_vite_pnpm() { new_vite && pnpm install --lockfile-only; }
app_vite_yarn() { new_vite && yarn install; }
app_vite_stale_lock() { app_vite_pnpm && npm pkg set dependencies.ms=2; }
app_vite_bun() { new_vite && bun install --lockfile-only; }
app_next() { npx --yes create-next-app@latest . --yes --empty --skip-install --disable-git --use-npm; }
app_nuxt() { package 'nuxt dev' nuxt && put nuxt.config.ts 'export default defineNuxtConfig({})'; }
app_astro() { package 'astro dev' astro && put astro.config.mjs 'export default {}' && put src/pages/index.astro Hello; }
app_sveltekit() { npx --yes sv create . --template minimal --types ts --no-add-ons --no-install --no-dir-check; }
app_react_router() {
  package 'react-router dev' react react-dom react-router @react-router/dev @react-router/node isbot vite
  put vite.config.ts 'import { reactRouter } from "@react-router/dev/vite"' 'export default { plugins: [reactRouter()] }'
  put react-router.config.ts 'export default {}'
  put app/routes.ts 'export default []'
  put app/root.jsx 'export default () => <html><body>Hello</body></html>'
}
app_express() { npx --yes express-generator --no-view --git --force .; }
app_drizzle() {
  package 'node server.js' drizzle-orm drizzle-kit @libsql/client vite
  put .env.example DATABASE_URL=file:app.db
  put schema.js 'import { sqliteTable, text } from "drizzle-orm/sqlite-core"' 'export const items = sqliteTable("items", { name: text() })'
  put drizzle.config.js 'export default { dialect: "sqlite", schema: "schema.js", dbCredentials: { url: "file:app.db" } }'
  put server.js 'import http from "node:http"' 'import { createClient } from "@libsql/client"' 'import { createServer } from "vite"' \
    'await createServer({ server: { middlewareMode: true } })' 'const client = createClient({ url: "file:app.db" })' \
    'http.createServer(async (_, page) => page.end(JSON.stringify(await client.execute("select * from items"))))' \
    '  .listen(process.env.PORT, process.env.HOST)'
  npm ci && npx drizzle-kit generate
}
app_prisma() {
  package vite vite prisma && put index.html Hello && npm ci
  npx prisma orm init --target postgres --authoring psl --yes && npx prisma migration plan --name first
  put .env "DATABASE_URL=${POSTGRES_FOR_TESTS:?the URL of a PostgreSQL database on this machine}"
}
app_django() { uvx --from django django-admin startproject shop . && put requirements.txt django; }
app_fastapi() {
  uv init --bare && uv add 'fastapi[standard]' alembic && uv run alembic init migrations
  sed -i.old 's|^sqlalchemy.url.*|sqlalchemy.url = sqlite:///app.db|' alembic.ini && uv run alembic revision --message first
  put .gitignore '*.db' '*.old' __pycache__
  put main.py 'from fastapi import FastAPI' 'app = FastAPI()' 'app.get("/")(lambda: "Hello")'
}
app_flask() {
  poetry init --no-interaction --name blog --dependency flask && poetry lock
  put app.py 'from flask import Flask' 'app = Flask(__name__)' 'app.get("/")(lambda: "Hello")'
}
app_rails() {
  rails new . --api --minimal --skip-bundle --skip-bootsnap --skip-listen
  sed -i.old -E "/^ *gem /{/rails.,|sqlite3|puma/!d;}" Gemfile && bundle install --local
  put config/routes.rb 'Rails.application.routes.draw { root to: proc { [200, {}, ["Hello"]] } }'
  bin/rails generate model Item name:string && bin/rails db:migrate
}
app_go() {
  go mod init shop
  put main.go 'package main' 'import ("net/http"; "os")' \
    'func main() { http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), http.FileServer(http.Dir("."))) }'
}
app_cargo_server() {
  cargo init && cargo add axum tokio --features tokio/rt-multi-thread,tokio/macros
  put src/main.rs '#[tokio::main]' 'async fn main() {' \
    'let address = format!("127.0.0.1:{}", std::env::var("PORT").unwrap());' \
    'let app = axum::Router::new().route("/", axum::routing::get(async || "Hello"));' \
    'axum::serve(tokio::net::TcpListener::bind(address).await.unwrap(), app).await.unwrap() }'
}
app_cargo_library() { cargo init --lib && cargo generate-lockfile; }

failed=0
(($#)) || set -- "${all[@]}"
for name; do
  mkdir "$work/my_$name" && cd "$work/my_$name" || exit
  log=$work/$name.log
  # In a condition, bash would ignore `set -e`.
  (
    set -e
    "app_$name"
    git init --quiet && git add --all
    git -c user.name=Test -c user.email=test@example.invalid commit --quiet --message 'A new app'
  ) </dev/null &>"$log"
  made=$?
  if ((made != 0)); then
    verdict="could not be made"
  elif { ccamctl profile init && ccamctl profile check --run; } </dev/null &>"$log"; then
    verdict=passed
  else
    verdict=failed
  fi
  echo "$name: $verdict"
  grep 'warning:' "$log"
  [[ $verdict == passed ]] || { failed=1 && tail -n 30 "$log"; }
  cd "$work" && rm -rf "my_$name"
done
exit "$failed"
