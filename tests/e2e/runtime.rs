//! `runtime` reports what it observes, and `RESTART=on-failure` shows in it.

use serde_json::json;

use crate::support::*;

#[test]
fn a_lane_without_a_profile_has_no_runtime_and_that_is_no_error() {
    let world = World::new();
    world.add("a");
    let runtime = world.data(&["runtime", "a"]);
    assert_eq!([&runtime["available"], &runtime["healthy"]], [false, false]);
    assert_eq!(
        [&runtime["services"], &runtime["ports"], &runtime["last_error"]],
        [&json!([]), &json!([]), &json!(null)]
    );
}

#[test]
fn an_exit_while_the_daemon_is_away_is_reported_with_its_status_and_not_restarted() {
    let world = World::with_lane("", &[("boot", &format!("{SERVE}\nharness_spawn worker sh -c '{GATE}; exit 9'"))]);
    let runtime = world.data(&["up", "a"]);
    assert_eq!(read(world.slot_dir("run/web.pid")).trim(), runtime["services"][0]["pid"].to_string());
    assert_eq!(world.data(&["show", "a"])["status"], "idle");
    let worker = world.await_pid("arrived");
    world.kill_daemon();
    world.open_gate();
    eventually("the worker exits", || !is_alive(worker));
    let runtime = world.data(&["runtime", "a"]);
    assert_eq!([&runtime["healthy"], &runtime["services"][1]["alive"]], [false, false]);
    assert_eq!([&runtime["services"][1]["exit_status"], &runtime["services"][1]["restarts"]], [9, 0]);
}

#[test]
fn restart_on_failure_brings_a_crashed_service_back_until_down() {
    let flaky = r#"harness_spawn web sh -c 'mkdir crashed && exit 1; exec python3 -m http.server "$WEB_PORT" --bind 127.0.0.1'"#;
    let world = World::with_lane("RESTART=on-failure", &[("boot", flaky)]);
    let runtime = world.data(&["up", "a"]);
    assert!(runtime["healthy"] == true && runtime["services"][0]["restarts"] == 1, "{runtime}");
    world.data(&["down", "a"]);
    assert_eq!(world.data(&["runtime", "a"])["services"], json!([]));
    assert!(!is_listening(world.port_base + 1));
}

#[test]
fn restarts_have_a_limit() {
    let world = World::with_lane("RESTART=on-failure", &[("boot", "harness_spawn web false")]);
    assert_mentions(&world.json(&["up", "a"]).error("EUNHEALTHY", 1), "giving up after 5 restarts");
}
