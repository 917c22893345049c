//! `profile init` and `profile check`. Stand-ins on PATH play the package managers, so nothing needs a network.

use std::os::unix::fs::symlink;

use serde_json::Value;

use crate::support::*;

const VITE: &str = r#"{"scripts":{"dev":"vite"}}"#;
const MANAGE: &str = r#"os.environ.setdefault("DJANGO_SETTINGS_MODULE", "shop.settings")"#;
/// Each with its content, and the command that it leads to.
const LOCK_FILES: [(&str, &str, &str); 5] = [
    ("package-lock.json", "{}", "npm ci"),
    ("pnpm-lock.yaml", "", "pnpm install --frozen-lockfile --prefer-offline --package-import-method=copy"),
    ("yarn.lock", "# yarn lockfile v1", "yarn install --pure-lockfile"),
    ("yarn.lock", "__metadata:", "yarn install --immutable"),
    ("bun.lock", "", "bun install --frozen-lockfile --backend=copyfile"),
];

fn project(files: &[(&str, &str)]) -> World {
    let world = World::new().without_spares();
    files.iter().for_each(|(name, text)| write(world.repo.join(name), text));
    world.commit(&world.repo, "Add the app");
    world
}

fn generated(world: &World, name: &str) -> String {
    read(world.repo.join(".ccam/profile").join(name))
}

/// `ccamctl --json`, where each of those programs appends its folder and arguments to `~/calls`, and serves `$PORT`.
fn with_stand_ins(world: &World, programs: &[&str], args: &[&str]) -> Outcome {
    let script = "[ \"$1\" = --version ] && exit\n\
                  echo \"$(basename \"$PWD\"): $(basename \"$0\") $*\" >>\"$HOME/calls\"\n\
                  [ -z \"$PORT\" ] || exec python3 -m http.server \"$PORT\" --bind \"$HOST\"\n";
    for program in programs {
        write_script(world.home.join("bin").join(program), script);
    }
    Outcome::of(world.command(&["--json"]).args(args).env("PATH", world.path_with_stand_ins()))
}

/// Runs `init`, whose profile must pass `check` and be all that it wrote.
fn init(world: &World) -> Value {
    let made = world.data(&["profile", "init"]);
    let checked = with_stand_ins(world, &["npm", "pnpm", "yarn", "bun", "uv", "docker"], &["profile", "check"]).data();
    assert_eq!(checked["trusted"], true);
    let status = world.git(&world.repo, &["status", "--porcelain", "--untracked-files=all"]);
    assert!(status.lines().all(|line| line.starts_with("?? .ccam/profile/")), "{status}");
    made
}

/// Each as `error file:line message`.
fn listed(problems: &Value) -> Vec<String> {
    let line = |problem: &Value| {
        let kind = if problem["error"] == true { "error" } else { "warning" };
        format!("{kind} {}:{} {}", problem["file"].as_str().unwrap_or(""), problem["line"], problem["message"])
    };
    problems.as_array().unwrap().iter().map(line).collect()
}

#[test]
fn a_procfile_comes_up_with_its_lines_intact() {
    let procfile = "\u{feff}# dev\r\nweb: python3 -m http.server $PORT --bind 0.0.0.0\r\n\r\nrelease: touch released\r\n\
                    worker: echo \"it's\" '$(touch no)' > \"$HOME/said\"; exec sleep 600\r\n\
                    test: echo redis://:hunter2@h > \"$HOME/secret\"; exec sleep 600";
    let world = project(&[("Procfile", procfile)]);
    init(&world);
    let boot = generated(&world, "boot.sh");
    assert!(boot.contains("--bind 127.0.0.1") && !boot.contains("hunter2"), "{boot}");
    world.move_profile_to_own_ports("");
    world.data(&["add", "one", "--up"]);
    assert_eq!(world.data(&["runtime", "one"])["services"].as_array().unwrap().len(), 3);
    let holds = |file: &str, text: &str| std::fs::read_to_string(world.home.join(file)).is_ok_and(|it| it == text);
    eventually("both spoke", || holds("said", "it's $(touch no)\n") && holds("secret", "redis://:hunter2@h\n"));
    assert_eq!(world.git(&world.root.join("app__one"), &["status", "--porcelain"]), "");
}

#[test]
fn a_folders_name_stays_text_from_init_to_up() {
    let folder = "it's $(touch pwned) `x`";
    let (package, server) = (format!("{folder}/package.json"), format!("{folder}/index.js"));
    let world = project(&[(&package, r#"{"scripts":{"start":"node ."}}"#), (&server, "app.listen(process.env.PORT)")]);
    init(&world);
    world.move_profile_to_own_ports("");
    with_stand_ins(&world, &["npm"], &["add", "one", "--up"]).data();
    let calls = read(world.home.join("calls"));
    assert!(calls.starts_with(&format!("{folder}: npm install --no-package-lock")), "{calls}");
    assert!(calls.ends_with(&format!("{folder}: npm run start\n")), "{calls}");
    assert!(!world.root.join("app__one/pwned").exists());
}

#[test]
fn the_lock_file_picks_the_package_manager_and_init_trusts_its_install() {
    for (lock, text, install) in LOCK_FILES {
        let world = project(&[("package.json", VITE), (lock, text)]);
        assert_eq!(init(&world)["inferred"][0]["from"], lock);
        with_stand_ins(&world, &[], &["add", "one"]).data();
        assert!(read(world.home.join("calls")).starts_with(&format!("app__one: {install}")), "{lock}");
        assert!(generated(&world, "boot.sh").contains(r#"--host 127.0.0.1 --port "$WEB_PORT" --strictPort"#));
    }
}

#[test]
fn a_lock_file_that_is_out_of_date_still_installs() {
    let strict =
        "case \"$*\" in --version) ;; ci* | *--frozen-lockfile* | *--immutable*) exit 1 ;; *) : >installed ;; esac\n";
    for (lock, text, install) in LOCK_FILES {
        let installer = install.split(' ').next().unwrap();
        let world = project(&[("package.json", VITE), (lock, text)]);
        init(&world);
        write_script(world.home.join("bin").join(installer), strict);
        with_stand_ins(&world, &[], &["add", "one"]).data();
        assert!(world.root.join("app__one/installed").exists(), "{lock}");
    }
}

#[test]
fn a_workspace_installs_at_its_top_and_starts_the_app_itself() {
    let world = project(&[
        ("package.json", r#"{"workspaces":["apps/*"],"scripts":{"dev":"turbo dev"}}"#),
        ("pnpm-lock.yaml", ""),
        ("apps/web/package.json", r#"{"scripts":{"dev":"next dev"}}"#),
    ]);
    init(&world);
    assert!(!generated(&world, "install.sh").contains("cd "));
    let boot = generated(&world, "boot.sh");
    assert!(boot.contains("/apps/web\nharness_spawn web pnpm run dev --hostname localhost --port"), "{boot}");
}

#[test]
fn a_front_end_and_a_back_end_are_wired_and_no_secret_is_copied() {
    let world = project(&[
        ("frontend/package.json", VITE),
        ("frontend/.env", "VITE_API_BASE=http://localhost:8000/v1\n"),
        ("frontend/vite.config.ts", "server: { proxy: { '/api': 'http://localhost:8000' } }"),
        ("frontend/src/old.ts", "fetch('http://localhost:8000/x')"),
        ("backend/requirements.txt", "fastapi\nuvicorn\nredis\n"),
        ("backend/app/main.py", "api = FastAPI()"),
        (
            "backend/.env",
            "DATABASE_URL=postgresql+asyncpg://me:hunter2@localhost/mine\nCORS_ORIGINS=http://localhost:5173\n",
        ),
    ]);
    let made = init(&world);
    let boot = generated(&world, "boot.sh");
    for wanted in [
        r#"VITE_API_BASE=http:"//$LANE_HOST:$API_PORT"/v1"#,
        r#"CORS_ORIGINS=http:"//$LANE_HOST:$WEB_PORT""#,
        r#"PROXY_FROM=8000 PROXY_TO="$API_PORT""#,
        "uvicorn app.main:api",
    ] {
        assert!(boot.contains(wanted), "{wanted} in {boot}");
    }
    let settings = generated(&world, "profile.env");
    assert!(["\n#REDIS=", "\"backend/.env frontend/.env\""].iter().all(|it| settings.contains(it)), "{settings}");
    assert_mentions(&made["inferred"], "its own database for DATABASE_URL, on PostgreSQL at localhost:5432");
    assert!(made["notices"].to_string().contains("frontend/src/old.ts names port 8000"));
    let files = made["files"].as_array().unwrap().iter().map(|name| generated(&world, name.as_str().unwrap()));
    let everything = files.collect::<String>() + &made.to_string();
    assert!(!everything.contains("hunter2") && !everything.contains("/mine"));
}

#[test]
fn django_never_keeps_a_database_that_its_settings_fix() {
    let databases = "DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3', 'NAME': '/none/db.sqlite3'}}";
    let world = project(&[("manage.py", MANAGE), ("shop/settings.py", databases), ("uv.lock", "")]);
    init(&world);
    let database = |lane_variables: &str| {
        let mut python = world.program("python3");
        python.args([
            "-Bc",
            "import lane_settings as s; d = s.DATABASES['default']; print(d['NAME'], d.get('PASSWORD'))",
        ]);
        python.envs([("PYTHONPATH", ".ccam/profile"), ("LANE_HOST", "x.localhost"), ("LANE_DIR", "lane")]);
        python.envs([
            ("DB_NAME", "own"),
            ("DATABASE_URL", "postgres://u:p%40@h/own"),
            ("CCAM_LANE_VARS", lane_variables),
        ]);
        Outcome::of(&mut python).succeeded()
    };
    let by_hand = Outcome::of(world.program("python3").arg(".ccam/profile/lane_settings.py"));
    assert!(by_hand.status == 1 && by_hand.stderr.contains("ccamctl run"), "{by_hand:?}");
    assert_eq!(database("DB_NAME DATABASE_URL"), "own p@");
    assert_eq!(database(""), "lane/.ccam/data/default.sqlite3 None");
    assert!(!world.git(&world.repo, &["status", "--porcelain"]).contains("lane/"));
}

#[test]
fn compose_loses_every_fixed_port_and_name() {
    let compose = "x-base: &base\n  container_name: shop\nservices:\n  web:\n    <<: *base\n    build: .\n    \
                   ports: ['8080:80']\nvolumes:\n  data: {name: shop-data}\n";
    let world = project(&[("compose.yaml", compose), ("package.json", r#"{"scripts":{"start":"node ."}}"#)]);
    init(&world);
    let laid_over = generated(&world, "compose.lane.yaml");
    for wanted in
        [r#"!override ["127.0.0.1:${WEB_PORT}:80"]"#, "container_name: !reset", "${COMPOSE_PROJECT_NAME}_data"]
    {
        assert!(laid_over.contains(wanted), "{wanted} in {laid_over}");
    }
}

#[test]
fn an_unknown_project_gets_a_skeleton_that_says_so() {
    let world = project(&[("package.json", "{ broken")]);
    let made = world.data(&["profile", "init"]);
    let notices = made["notices"].to_string();
    assert!(made["skeleton"] == true && notices.contains("skeleton") && notices.contains("not valid JSON"), "{made}");
    assert_mentions(&world.json(&["profile", "check", "--run"]).error("EBADPROFILE", 1), "is a skeleton");
    assert!(world.json(&["add", "one", "--up"]).error("EHOOK", 1).to_string().contains("is a skeleton"));
}

#[test]
fn init_in_a_lane_says_that_other_lanes_lack_the_profile() {
    let world = project(&[("package.json", VITE)]);
    let made = world.data(&["profile", "init", world.add("first").to_str().unwrap()]);
    assert_mentions(&made["notices"], world.repo.join(".ccam/profile").to_str().unwrap());
}

#[test]
fn a_link_to_djangos_manual_is_no_sign_of_sqlite() {
    let settings = "# 'ENGINE': 'django.db.backends.sqlite3', see /ref/databases/#sqlite-notes\nDATABASES = {}";
    let world = project(&[("manage.py", MANAGE), ("shop/settings.py", settings)]);
    assert!(!init(&world).to_string().contains("SQLite"));
    assert!(!generated(&world, "profile.env").contains("AUTO_MIGRATE"));
}

#[test]
fn an_assignment_in_place_of_a_program_gets_the_way_to_write_it() {
    let world = World::with_lane("", &[("boot", "harness_spawn web APP=x sleep $WEB_PORT")]);
    assert_mentions(&world.json(&["profile", "check"]).error("EBADPROFILE", 1), "env KEY=value");
    assert_mentions(&world.json(&["run", "a", "--", "APP=x", "true"]).error("EIO", 1)["hint"], "env KEY=value");
}

#[test]
fn init_neither_overwrites_nor_follows_a_link() {
    let world = project(&[("package.json", VITE)]);
    std::fs::create_dir(world.home.join("elsewhere")).unwrap();
    symlink(world.home.join("elsewhere"), world.repo.join(".ccam")).unwrap();
    world.json(&["profile", "init"]).error("EIO", 1);
    assert_eq!(world.home.join("elsewhere").read_dir().unwrap().count(), 0);

    std::fs::remove_file(world.repo.join(".ccam")).unwrap();
    write(world.repo.join(".ccam/profile/seed.sh"), "mine");
    world.json(&["profile", "init"]).error("EEXISTS", 1);
    assert_eq!(world.repo.join(".ccam/profile").read_dir().unwrap().count(), 1);
}

#[test]
fn check_reports_every_mistake_at_once_and_runs_nothing() {
    let world = World::new().without_spares();
    world.json(&["profile", "check"]).error("ENOPROFILE", 1);
    let keys = "RESTRT=x\nwhat\nENV_FILES=\"index.html .env\"\nDATABASE=postgres://u:hunter2@h";
    let boot = "touch \"$HOME/ran\"\nharness_spawn web bundle \"$API_PORT\"";
    world.profile(keys, &[("boot", boot), ("seed", "if true; then\nfi"), ("test", "true\r"), ("boostrap", "true")]);
    write(world.repo.join(".ccam/profile/lane.env"), "A=${DB_NAME}\nB=${A}${LANE_HOTS}\nC=$LANE\n");
    // Only what the check itself needs is on PATH.
    std::fs::create_dir(world.home.join("bin")).unwrap();
    ["git", "bash"].iter().for_each(|it| symlink(which::which(it).unwrap(), world.home.join("bin").join(it)).unwrap());
    let checked = Outcome::of(world.command(&["--json", "profile", "check"]).env("PATH", world.home.join("bin")));
    let problems = listed(&checked.error("EBADPROFILE", 1)["details"]["problems"]);
    let expected = [
        ("warning :null", "not trusted"),
        ("warning boostrap.sh:null", "did you mean bootstrap.sh?"),
        ("error boot.sh:2", "$API_PORT is not declared"),
        ("error boot.sh:2", "bundle is not installed"),
        ("error lane.env:2", "did you mean ${LANE_HOST}?"),
        ("warning lane.env:3", "only ${LANE} expands"),
        ("warning profile.env:1", "uses $WEB_PORT"),
        ("error profile.env:3", "did you mean RESTART?"),
        ("error profile.env:4", "expected KEY=value"),
        ("error profile.env:5", "index.html is tracked"),
        ("warning profile.env:5", "neither .env nor .env.example"),
        ("warning profile.env:6", "holds a password"),
        ("error seed.sh:2", "syntax error"),
        ("error test.sh:null", "CRLF"),
    ];
    assert_eq!(problems.len(), expected.len(), "{problems:#?}");
    for (problem, (place, words)) in problems.iter().zip(expected) {
        assert!(problem.starts_with(place) && problem.contains(words) && !problem.contains("hunter2"), "{problem}");
    }
    assert!(!world.home.join("ran").exists());
}

#[test]
fn warnings_alone_do_not_fail_a_check() {
    let world = World::new().without_spares();
    world.profile("", &[]);
    assert!(world.ctl(&["profile", "check"]).stderr.contains("error: boot.sh: missing"));
    world.profile("", &[("boot", "python3 -m http.server \"$WEB_PORT\" \"${DEBUG_PORT:-0}\"")]);
    world.data(&["trust"]);
    let problems = listed(&world.data(&["profile", "check"])["problems"]);
    assert!(matches!(&problems[..], [only] if only.contains("never calls harness_spawn")), "{problems:?}");
}

#[test]
fn a_development_server_comes_before_the_files_for_production() {
    let world = project(&[
        ("compose.yml", "services:\n  api:\n    build: .\n"),
        ("Procfile", "web: gunicorn app"),
        ("pyproject.toml", "[tool.uv.workspace]\nmembers = ['backend']"),
        ("uv.lock", ""),
        ("backend/pyproject.toml", "dependencies = ['fastapi[standard]']"),
        ("backend/app/main.py", "app = FastAPI()"),
        ("backend/alembic.ini", ""),
    ]);
    assert_mentions(&init(&world)["notices"], "Procfile is passed over");
    assert!(generated(&world, "boot.sh").contains("\"$LANE_DIR\"/.venv/bin/python -m uvicorn app.main:app --reload"));
    let install = generated(&world, "install.sh");
    assert!(install.contains("uv sync --frozen --all-packages") && !install.contains("cd "), "{install}");
    assert!(generated(&world, "db-status.sh").contains("alembic current"));
}

#[test]
fn drizzle_migrates_and_a_remote_server_is_shared_only_if_asked() {
    let world = project(&[
        (
            "package.json",
            r#"{"scripts":{"dev":"next dev","db:migrate":"drizzle-kit migrate","db:seed":"tsx seed.ts"}}"#,
        ),
        ("drizzle.config.ts", "out: './migrations'"),
        ("migrations/0000.sql", ""),
        (".env", "POSTGRES_URL=postgres://me:hunter2@db.invalid/shop"),
    ]);
    let made = init(&world);
    assert_eq!(made["remote_keys"], serde_json::json!(["POSTGRES_URL"]));
    assert_mentions(&made["notices"], r#"SHARED=\"POSTGRES_URL\""#);
    assert!(generated(&world, "profile.env").contains("\n#SHARED=") && !made.to_string().contains("hunter2"));
    assert!(generated(&world, "migrate.sh").contains("npm run db:migrate"));
    assert!(generated(&world, "seed.sh").contains("npm run db:seed"));
}

#[test]
fn a_preset_overrides_the_evidence_and_an_unknown_one_lists_the_others() {
    let world = project(&[("package.json", VITE), ("Procfile", "web: serve --port 8080")]);
    assert_mentions(&world.json(&["profile", "init", "--preset", "vit"]).error("EUSAGE", 2)["hint"], "vite, ");
    world.json(&["profile", "init", "--preset", "rails"]).error("EUSAGE", 2);
    assert!(!world.repo.join(".ccam").exists());
    world.data(&["profile", "init", "--preset", "Procfile"]);
    assert!(generated(&world, "boot.sh").contains(r#"serve --port "$WEB_PORT""#));
}

#[test]
fn what_is_made_for_production_comes_last_and_is_said_to_be() {
    let image = "services: {app: {build: ., ports: ['80:80']}}";
    for file in [("Procfile", "web: ./server"), ("compose.yml", image)] {
        assert_mentions(&init(&project(&[file]))["notices"], "for production");
    }
    let mounted = image.replace("build", "volumes: ['.:/app'], build");
    let world = project(&[("Procfile", "web: ./server"), ("compose.yml", &mounted)]);
    assert!(!init(&world)["notices"].to_string().contains("for production"));
    assert!(generated(&world, "boot.sh").contains("docker compose"));
}

#[test]
fn a_file_as_people_save_it_reads_as_a_clean_one() {
    let compose = "services:\n  app:\n    build: .\n    ports: ['80:80']\n";
    for (name, text) in [
        ("package.json", "{\n\"scripts\": {\"dev\": \"vite\"}\n}\n"),
        ("Procfile.dev", "web: vite\n"),
        ("compose.yml", compose),
    ] {
        let profile = |bytes: Vec<u8>| {
            let world = World::new().without_spares();
            write(world.repo.join(name), bytes);
            let files = world.data(&["profile", "init"])["files"].clone();
            files.as_array().unwrap().iter().map(|file| generated(&world, file.as_str().unwrap())).collect::<String>()
        };
        let from_windows = format!("\u{feff}\r\n{}", text.replace('\n', "\r\n"));
        let clean = profile(text.into());
        assert!(clean.contains("harness_spawn") && !clean.contains("skeleton"), "{clean}");
        assert_eq!(profile(from_windows.encode_utf16().flat_map(u16::to_le_bytes).collect()), clean);
        assert_eq!(profile(from_windows.into()), clean);
    }
}

#[test]
fn a_file_that_does_not_parse_is_named_with_its_line() {
    for (name, text) in [
        ("package.json", "{\n\n broken"),
        ("Procfile.dev", "web: vite\n\nbroken"),
        ("compose.yml", "services:\n  a: b\n  c: d: e"),
        (".claude/launch.json", "{\n\n]"),
        (".config/wt.toml", "\n\nbroken"),
    ] {
        let notices = project(&[(name, text)]).data(&["profile", "init"])["notices"].to_string();
        assert!(notices.contains(name) && notices.contains("line 3"), "{notices}");
    }
}

#[test]
fn a_library_is_set_up_by_up_and_its_install_gets_no_port() {
    let world = World::new().without_spares();
    world.profile(
        "",
        &[("install", r#"echo "[${WEB_PORT-}]" >>"$HOME/order""#), ("bootstrap", r#"echo next >>"$HOME/order""#)],
    );
    world.data(&["add", "with-port", "--trust"]);
    assert_eq!(read(world.home.join("order")), "[]\nnext\n");

    write(world.repo.join(".ccam/profile/profile.env"), "");
    world.add("library");
    assert_mentions(&world.data(&["up", "library"])["notices"], "nothing to start");
    assert_eq!(world.data(&["profile", "check"])["problems"], serde_json::json!([]));
    world.data(&["remove", "library", "--yes"]);
    world.data(&["undo"]);
    assert_eq!(read(world.home.join("order")), "[]\nnext\n".repeat(3));
}

#[test]
fn install_reaches_neither_the_lanes_database_nor_the_users() {
    let Some(server) = Postgres::start() else { return };
    let world = project(&[(".env", &format!("SHOP_DB={}\n", server.password_url()))]);
    world.profile("", &[("install", r#"echo "$SHOP_DB $DATABASE_URL $DB_NAME" >"$HOME/seen""#)]);
    world.data(&["add", "a", "--trust"]);
    let seen = read(world.home.join("seen"));
    assert!(seen.matches(".ccam.invalid").count() == 2 && !seen.contains(&world.variable("a", "DB_NAME")), "{seen}");
}

#[test]
fn a_front_end_that_would_reach_the_users_back_end_is_wired_or_warned_of() {
    let back =
        [("api/package.json", r#"{"scripts":{"dev":"node ."}}"#), ("api/index.js", "app.listen(process.env.PORT)")];
    let proxied =
        ("web/package.json", r#"{"proxy": "http://localhost:5000", "scripts":{"start":"react-scripts start"}}"#);
    assert_mentions(&init(&project(&[back[0], back[1], proxied]))["notices"], "web/package.json names port 5000");

    let launch = r#"{"configurations": [{"runtimeExecutable": "npx", "runtimeArgs": ["vite"], "cwd": "CWD"}]}"#;
    for cwd in ["web", "."] {
        let (front, launch) = (("web/main.ts", r#"required("VITE_API_BASE_URL")"#), launch.replace("CWD", cwd));
        let world = project(&[back[0], back[1], front, ("web/package.json", VITE), (".claude/launch.json", &launch)]);
        assert_mentions(&init(&world)["notices"], "VITE_API_BASE_URL, which is a guess");
        let boot = generated(&world, "boot.sh");
        assert!(
            boot.contains("/web\nharness_spawn web env VITE_API_BASE_URL=") && boot.contains("spawn api"),
            "{boot}"
        );
    }
}

#[test]
fn compose_runs_when_the_project_says_so_or_it_has_more_apps_and_never_from_a_script() {
    let two = "services: {a: {build: a, ports: ['80:80'], volumes: ['./a:/app']}, b: {build: b}}";
    let says_so = ("conductor.json", r#"{"scripts": {"run": "docker compose up --build"}}"#);
    for files in [
        &[("compose.yml", two), ("a/package.json", VITE)][..],
        &[("compose.yml", "services: {a: {build: ., ports: ['80:80']}}"), ("package.json", VITE), says_so],
    ] {
        assert_mentions(&init(&project(files))["files"], "compose.lane.yaml");
    }
    let world = project(&[("package.json", r#"{"scripts":{"dev":"docker compose up -d && vite"}}"#)]);
    init(&world);
    assert!(generated(&world, "boot.sh").contains("  vite --host"));
}

#[test]
fn an_apps_own_address_is_moved_and_a_private_file_that_lanes_lack_is_named() {
    let settings = r#"SITE_ROOT = os.getenv("SITE_ROOT", "http://localhost:8000")
                      OTHER = os.getenv("MODE") == "dev" and "http://localhost:8000""#;
    let private = [(".gitignore", "config.json"), ("config.json.example", "{}")];
    let world =
        project(&[("manage.py", MANAGE), ("shop/settings.py", settings), ("uv.lock", ""), private[0], private[1]]);
    assert_mentions(&init(&world)["notices"], "lanes will have no config.json");
    assert!(generated(&world, "boot.sh").contains(r#"SITE_ROOT=http:"//$LANE_HOST:$WEB_PORT""#));
    assert!(!generated(&world, "boot.sh").contains("MODE"));
}

#[test]
fn a_dry_run_of_init_writes_nothing() {
    let world = project(&[("go.mod", "module shop")]);
    assert!(world.ctl(&["profile", "init", "--dry-run"]).succeeded().starts_with("Would write"));
    assert!(!world.repo.join(".ccam").exists());
}

#[test]
fn a_go_server_gets_only_the_switch_for_migrations_from_its_makefile() {
    let world = project(&[
        ("go.mod", "module shop"),
        ("main.go", "package main\nfunc main() { http.ListenAndServe(os.Getenv(\"PORT\"), nil) }"),
        ("Makefile", "run: stop\r\n\t@PORT=8080 RUN_MIGRATIONS=1 ADMIN_PASSWORD=secret ./shop\r\n"),
    ]);
    world.data(&["profile", "init"]);
    let boot = generated(&world, "boot.sh");
    assert!(boot.ends_with("HOST=127.0.0.1 \\\n  RUN_MIGRATIONS=\"${DB_NAME:+1}\" \\\n  go run .\n"), "{boot}");
}
