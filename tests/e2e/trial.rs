//! `profile check --run`: what it finds in two real lanes, and that it leaves nothing behind.

use serde_json::Value;

use crate::support::*;

/// Runs `setup` as Python, then answers every request with what `answer` leaves in `status` and `headers`.
fn app(world: &World, setup: &str, answer: &str) {
    let program = format!(
        "import http.server, os, socket, subprocess, sys\n{setup}\n\
         class Handler(http.server.BaseHTTPRequestHandler):\n  \
           def do_GET(self):\n    status, headers = 200, {{}}\n    {answer}\n    self.send_response(status)\n    \
             [self.send_header(*it) for it in headers.items()]\n    self.end_headers()\n\
         http.server.HTTPServer(('127.0.0.1', int(sys.argv[1])), Handler).serve_forever()\n"
    );
    write(world.repo.join("app.py"), program);
    world.commit(&world.repo, "Add the app");
}

const BOOT: (&str, &str) = ("boot", r#"harness_spawn web python3 app.py "$WEB_PORT""#);

fn traces(world: &World) -> (Value, Value, String, usize) {
    let folders = world.root.read_dir().unwrap().filter(|it| it.as_ref().unwrap().file_name() != ".state").count();
    (world.data(&["list"]), world.data(&["undo", "--list"]), world.git_lists(), folders)
}

/// Whatever it finds, it must leave no lane, record, branch or folder.
fn trial(world: &World) -> Outcome {
    world.data(&["daemon", "start"]);
    let before = traces(world);
    let outcome = world.json(&["profile", "check", "--run"]);
    assert_eq!(traces(world), before);
    outcome
}

/// The trial's errors, each of which has its fix.
fn errors(world: &World) -> Vec<Value> {
    let mut problems = trial(world).error("EBADPROFILE", 1)["details"]["problems"].as_array().unwrap().clone();
    problems.retain(|problem| problem["error"] == true);
    assert!(problems.iter().all(|it| it["fix"].is_string() && !it.to_string().contains("trial-")), "{problems:#?}");
    problems
}

#[track_caller]
fn assert_finds(world: &World, kind: &str, words: &str) {
    let errors = errors(world);
    assert!(errors.iter().any(|it| it["kind"] == kind && it.to_string().contains(words)), "{errors:#?}");
}

#[test]
fn a_sound_profile_passes_as_it_is_now_and_not_as_it_was_committed() {
    let world = World::new();
    world.profile("", &[("boot", "exit 1")]);
    app(&world, "", "");
    world.profile("", &[BOOT, ("teardown", r#"echo "$LANE" >>"$HOME/torn-down""#)]);
    assert_mentions(&trial(&world).data()["proven"], "web answers with status 200");
    assert_eq!(read(world.home.join("torn-down")).lines().count(), 2);
    assert!(!is_listening(world.port_base + 1) && !is_listening(world.port_base + 2));
}

#[test]
fn a_server_error_fails_it_even_behind_a_redirect() {
    let world = World::new();
    app(&world, "", "status, headers = (302, {'Location': '/login'}) if self.path == '/' else (500, {})");
    world.profile("", &[BOOT]);
    assert_finds(&world, "not_serving", "answers /login with status 500");
}

#[test]
fn a_redirect_to_the_users_own_port_is_named_and_not_followed() {
    let world = World::new();
    app(&world, "", &format!("status, headers = 302, {{'Location': 'http://localhost:{}/'}}", world.port_base));
    world.profile("", &[BOOT]);
    assert_finds(&world, "shared_port", &format!("to port {}", world.port_base));
}

#[test]
fn a_side_port_is_named_by_the_trial_by_up_and_by_runtime() {
    let world = World::new();
    let side = world.port_base + 9;
    let listen = "side = socket.socket()\ntry: side.bind(('127.0.0.1', PORT)); side.listen()\nexcept OSError: pass";
    app(&world, &listen.replace("PORT", &side.to_string()), "");
    world.profile("", &[BOOT]);
    assert_finds(&world, "shared_port", &format!("listens on {side}"));
    assert_mentions(&world.data(&["add", "a", "--up"])["notices"], format!("also listens on {side}"));
    assert_eq!(world.data(&["runtime", "a"])["undeclared_ports"][0]["port"], side);

    app(&world, &listen.replace("PORT", "0"), "");
    trial(&world).data();
}

#[test]
fn an_app_that_ignores_its_port_is_told_which_variable_to_use() {
    let world = World::new();
    app(&world, "", "");
    let fixed = format!("harness_spawn web python3 app.py {} # $WEB_PORT", world.port_base + 9);
    // The hook waits for the listener, so that the short time-out is no race.
    let wait = format!("until (: </dev/tcp/127.0.0.1/{}) 2>/dev/null; do :; done", world.port_base + 9);
    world.profile("HEALTH_TIMEOUT=0.1", &[("boot", &format!("{fixed}\n{wait}"))]);
    assert_finds(&world, "shared_port", "listen on $WEB_PORT");
}

#[test]
fn a_connection_to_the_users_own_server_is_found() {
    let world = World::new();
    let _theirs = world.stranger(world.port_base, &world.home);
    app(&world, &format!("held = socket.create_connection(('127.0.0.1', {}))", world.port_base), "");
    world.profile("", &[BOOT]);
    assert_finds(&world, "shared_port", "belongs to your checkout");
}

#[test]
fn a_file_that_both_lanes_write_is_named() {
    let world = World::new();
    write(world.repo.join(".gitignore"), "*.db");
    app(&world, "data = open(os.environ['HOME'] + '/app.db', 'a')", "");
    world.profile("", &[BOOT]);
    if cfg!(target_os = "linux") {
        assert_finds(&world, "shared_file", "app.db");
    }
    app(&world, "open(os.environ['SOURCE_REPO'] + '/app.db', 'a').write('row')", "");
    assert_finds(&world, "source_changed", "app.db");
    app(&world, "os.chdir(os.environ['SOURCE_REPO'])", "");
    assert_finds(&world, "uses_source", world.repo.to_str().unwrap());
}

#[test]
fn a_library_is_installed_and_tested_and_a_failure_comes_with_its_log() {
    let world = World::new();
    let hook = |name: &str, text: &str| write(world.repo.join(format!(".ccam/profile/{name}.sh")), text);
    hook("install", "echo installed >state");
    hook("test", "grep -q installed state");
    let passed = trial(&world).data();
    assert_mentions(&passed["proven"], "the tests pass in both");
    assert_mentions(&passed["problems"], "lane_dirty");
    hook("test", "echo 'two tests failed'; exit 1");
    let errors = errors(&world);
    assert!(
        matches!(&errors[..], [only] if only["file"] == "test.sh" && only["log"][0] == "two tests failed"),
        "{errors:?}"
    );
}

#[test]
fn a_teardown_that_fails_is_reported_and_keeps_no_lane() {
    let world = World::new();
    app(&world, "", "");
    world.profile("", &[BOOT, ("teardown", "exit 3")]);
    assert_finds(&world, "failed", "teardown.sh");
}

#[test]
fn databases_are_judged_by_their_tables_and_by_real_connections_and_none_is_left() {
    let Some(server) = Postgres::start() else { return };
    let (world, before) = (World::new(), server.databases());
    let psql = server.psql_program().display().to_string();
    write(world.repo.join(".gitignore"), ".env");
    write(world.repo.join(".env"), format!("DATABASE_URL={}\n", server.password_url()));
    write(world.repo.join("migrations/001.sql"), "CREATE TABLE items ()");
    app(&world, "", "");
    world.profile("ENV_FILES=.env", &[BOOT]);
    assert_finds(&world, "not_migrated", "migrate.sh");

    world.profile("ENV_FILES=.env", &[("migrate", &format!(r#"{psql} "$DATABASE_URL" -f migrations/001.sql"#))]);
    assert_mentions(&trial(&world).data()["proven"], "ran its migrations");

    // No search of the code could find this name.
    let users_own = "os.environ['DATABASE_URL'].rsplit('/', 1)[0] + '/' + 'ppa'[::-1]";
    let connect = format!("client = subprocess.Popen(['{psql}', '-At', {users_own}], stdin=-1, stdout=-1)");
    app(
        &world,
        &format!("{connect}\nclient.stdin.write(b'select 1;\\n'); client.stdin.flush(); client.stdout.readline()"),
        "",
    );
    if cfg!(target_os = "linux") {
        assert_finds(&world, "shared_database", "used the database app");
    }
    assert_eq!(server.databases(), before);
}

#[test]
fn the_next_daemon_clears_away_a_trial_that_was_cut_off() {
    let world = World::new();
    app(&world, "", "");
    world.profile("", &[BOOT, ("health", r#"echo $$ >"$HOME/asked"; exec sleep 600"#)]);
    world.data(&["daemon", "start"]);
    let before = traces(&world);
    let running = world.background(&["profile", "check", "--run"]);
    let hook = world.await_pid("asked");
    world.kill_daemon();
    running.finish();
    eventually("the trial's lanes are gone", || traces(&world) == before);
    assert!(!is_alive(hook) && !is_listening(world.port_base + 1));
}

#[test]
fn someone_elses_branch_is_not_tried_until_the_user_agrees() {
    let world = World::new();
    world.profile("", &[("boot", r#"touch "$HOME/ran" # harness_spawn $WEB_PORT"#)]);
    world.commit(&world.repo, "Add a profile");
    let origin = world.add_origin();
    world.git(&origin, &["branch", "theirs", "main"]);
    let lane = world.data(&["add", "--branch", "theirs", "--fetch"])["cwd"].as_str().unwrap().to_owned();
    assert_eq!(world.json(&["profile", "check", "--run", &lane]).stdout.matches("EUNTRUSTED").count(), 1);
    assert!(!world.home.join("ran").exists());
}

#[test]
fn a_server_that_says_it_is_still_starting_is_asked_again() {
    let world = World::new();
    app(&world, "statuses = iter([503, 503])", "status = next(statuses, 200)");
    world.profile("", &[BOOT]);
    assert_mentions(&trial(&world).data()["proven"], "web answers with status 200");
}

#[test]
fn a_server_that_never_gets_going_is_waited_for_once() {
    let world = World::new();
    app(&world, "print(file=open(os.environ['HOME'] + '/starts', 'a'), flush=True)", "status = 503");
    // The hook waits for the port, so that the short limit is spent only on the page.
    let boot = format!("{}\nuntil (: </dev/tcp/127.0.0.1/$WEB_PORT) 2>/dev/null; do sleep 0.05; done", BOOT.1);
    world.profile("HEALTH_TIMEOUT=3", &[("boot", &boot)]);
    assert_finds(&world, "not_serving", "answers / with status 503");
    assert_eq!(read(world.home.join("starts")), "\n");
}

#[test]
fn a_second_server_that_fails_is_an_error_unless_its_health_page_works() {
    let world = World::new();
    let boot = format!("{}\nharness_spawn api python3 app.py \"$API_PORT\" api", BOOT.1);
    world.profile(&format!("PORTS='web api'\nPORT_BASE_api={}", world.port_base + 5), &[("boot", &boot)]);
    app(&world, "", "status = 500 if 'api' in sys.argv else 200");
    assert_finds(&world, "not_serving", "api answers / with status 500");
    app(&world, "", "status = 500 if 'api' in sys.argv and self.path == '/' else 200");
    assert_mentions(&trial(&world).data()["problems"], "though /health works");
}
