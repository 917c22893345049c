//! What `list`, `show`, `up` and subscribers say of a stack whose app runs under a watcher, or is not installed yet.

use serde_json::{Value, json};

use crate::support::*;

/// Outlives its app, and starts it each time that `~/fixed` appears.
const WATCHER: &str = r#"harness_spawn web bash -c 'while [ -d "$HOME" ]; do
    if rm "$HOME/fixed" 2>/dev/null; then
        python3 -c "import socket
server = socket.create_server((\"127.0.0.1\", $WEB_PORT))
while not server.accept()[0].recv(1): pass"
    fi
    sleep 0.02
done & echo "Cannot find module nope"; wait'"#;

fn fix(world: &World) {
    write(world.home.join("fixed"), "");
}

/// The app ends itself, at a request.
fn crash(world: &World) {
    use std::io::Write;
    let port = world.port_base + 1;
    std::net::TcpStream::connect(("127.0.0.1", port)).unwrap().write_all(b"crash").unwrap();
    eventually("the port closes", || !is_listening(port));
}

fn stack(world: &World) -> Value {
    world.data(&["list"])[0]["stack"].take()
}

fn last_announced(events: &Background) -> Value {
    let mut all = events.json_lines().into_iter().filter(|it| it["event"] == "lane_stack");
    all.next_back().unwrap_or_default()["stack"].take()
}

fn subscribe(world: &World) -> Background {
    let events = world.background(&["events"]);
    eventually("it has subscribed", || {
        world.data(&["set", "a", "--stage", "watched"]);
        events.stdout().contains("watched")
    });
    events
}

#[test]
fn list_follows_an_app_that_is_fixed_and_crashes_under_its_watcher() {
    let world = World::with_lane("HEALTH_TIMEOUT=0.2", &[("boot", WATCHER)]);
    world.json(&["up", "a"]).error("EUNHEALTHY", 1);
    assert_eq!(stack(&world), "unhealthy");
    assert_mentions(&world.data(&["show", "a"])["stack_error"], "nothing listens");

    fix(&world);
    eventually("the app listens", || is_listening(world.port_base + 1));
    assert_eq!(stack(&world), "up");
    assert_eq!(world.data(&["show", "a"]).get("stack_error"), None);
    assert!(world.data(&["runtime", "a"])["last_error"].is_null());

    crash(&world);
    assert_eq!([stack(&world), world.data(&["show", "a"])["stack"].take()], ["unhealthy", "unhealthy"]);
    let _stranger = world.stranger(world.port_base + 1, &world.home);
    assert_eq!(stack(&world), "unhealthy");
}

#[test]
fn a_subscriber_hears_of_a_crash_and_a_restart_without_asking() {
    let world = World::with_lane("", &[("boot", WATCHER)]);
    let events = subscribe(&world);
    fix(&world);
    world.data(&["up", "a"]);
    eventually("it is announced as up", || last_announced(&events) == "up");
    crash(&world);
    eventually("the crash is announced", || last_announced(&events) == "unhealthy");
    fix(&world);
    eventually("the restart is announced", || last_announced(&events) == "up");
}

#[test]
fn open_ports_do_not_outdate_a_failed_health_hook() {
    let world = World::with_lane("", &[("boot", SERVE), ("health", "false")]);
    world.json(&["up", "a"]).error("EUNHEALTHY", 1);
    eventually("the app listens", || is_listening(world.port_base + 1));
    assert_eq!(world.data(&["runtime", "a"])["last_error"]["hook"], "health");
    assert_eq!(stack(&world), "unhealthy");
}

#[test]
fn a_long_wait_shows_the_port_the_log_and_where_the_lane_listens_instead() {
    let boot =
        r#"harness_spawn web sh -c 'echo first words; exec python3 -m http.server $((WEB_PORT + 1)) --bind 127.0.0.1'"#;
    let world = World::with_lane("HEALTH_TIMEOUT=4", &[("boot", boot)]);
    let (said, port) = (world.ctl(&["up", "a"]).stderr, world.port_base + 1);
    let (during, error) = said.split_once("error:").unwrap();
    assert!(during.contains(&format!("waiting for {port} ($WEB_PORT); the lane listens on {}", port + 1)), "{said}");
    assert!(during.contains("web | first words") && !error.contains("first words"), "{said}");
    assert!(error.contains(&format!("but the lane listens on {}", port + 1)), "{said}");
    assert_eq!(error.matches("web.log").count(), 1, "{said}");
}

#[test]
fn a_new_up_replaces_one_that_has_stalled_and_both_callers_get_its_result() {
    let boot = format!(
        r#"if mkdir "$HOME/once"; then echo $$ >"$HOME/arrived"; harness_spawn web sleep 300; else {SERVE}; fi"#
    );
    let health = format!(r#"[ -e "$HOME/asked" ] || {{ touch "$HOME/asked"; {GATE}; }}"#);
    for hooks in [&[("boot", &*boot)][..], &[("boot", &boot), ("health", &health)]] {
        let world = World::with_lane("HEALTH_TIMEOUT=900", hooks);
        let first = world.background(&["up", "a"]);
        world.await_pid("arrived");
        let second = world.background(&["up", "a"]).finish().data();
        assert_eq!(first.finish().data(), second);
    }
}

#[test]
fn bootstrap_cuts_a_stalled_wait_short() {
    let world = World::with_lane("HEALTH_TIMEOUT=900", &[("boot", WATCHER), ("bootstrap", "true")]);
    let events = subscribe(&world);
    world.data(&["up", "a", "--no-wait"]);
    world.background(&["hook", "bootstrap", "a"]).finish().data();
    assert_eq!(stack(&world), "unhealthy");
    events.await_output("unhealthy");
    assert!(events.json_lines().iter().all(|event| event["stack"] != "up"), "{}", events.stdout());
}

#[test]
fn a_test_hook_still_waits_for_a_slow_start() {
    let world = World::with_lane("", &[("boot", WATCHER), ("test", "true")]);
    let (events, up) = (subscribe(&world), world.background(&["up", "a"]));
    events.await_output("($WEB_PORT)");
    world.data(&["hook", "test", "a", "--no-wait"]);
    fix(&world);
    assert_eq!(up.finish().data()["healthy"], true);
}

#[test]
fn an_install_shows_while_it_runs_and_after_it_fails_and_run_warns_of_both() {
    let world = World::with_lane("", &[("bootstrap", &format!(r#"{GATE}; test -e "$HOME/fixed""#))]);
    world.data(&["trust", "a"]);
    world.data(&["remove", "a", "--yes"]);
    world.data(&["add", "a", "--no-wait"]);
    world.await_pid("arrived");
    let warning = || world.ctl(&["run", "a", "--", "true"]).stderr;
    assert_eq!(stack(&world), "installing");
    assert!(warning().contains("is still running"));

    world.open_gate();
    eventually("it has failed", || stack(&world) == "failed");
    world.kill_daemon();
    assert_eq!([stack(&world), world.status("a").into()], ["failed", "idle"]);
    assert!(world.ctl(&["show", "a"]).succeeded().contains("the bootstrap hook of"));
    assert!(warning().contains("failed"));

    fix(&world);
    world.data(&["hook", "bootstrap", "a"]);
    assert_eq!((stack(&world), warning()), ("down".into(), String::new()));
}

#[test]
fn a_failed_hooks_lines_are_shown_once_and_json_keeps_them() {
    let world = World::with_lane("", &[("boot", "echo the cause; exit 1")]);
    let said = world.ctl(&["up", "a"]).stderr;
    assert!(said.matches("the cause").count() == 1 && said.contains("boot.log"), "{said}");
    assert_eq!(world.json(&["up", "a"]).error("EHOOK", 1)["details"]["lines"], json!(["the cause"]));
}

#[test]
fn a_port_that_moves_is_noted_with_its_cause() {
    let (world, note) = (World::with_lane("", &[("boot", SERVE)]), "port web moved");
    assert!(!world.ctl(&["up", "a"]).stderr.contains(note));
    world.data(&["down", "a"]);
    let old = world.port_base + 1;
    let stranger = world.stranger(old, &world.home);
    let said = world.ctl(&["up", "a"]).stderr;
    assert!(said.contains(&format!("{note} from {old} to {}", world.port("a", "web"))), "{said}");
    assert!(said.contains(&format!("(pid {}) holds {old}", stranger.pid())), "{said}");
}
