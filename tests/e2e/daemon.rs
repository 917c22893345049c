//! The daemon: one for each root, started on demand, and no danger to the stacks.

use std::collections::HashSet;

use crate::support::*;

#[test]
fn many_clients_start_one_daemon_even_over_a_stale_socket() {
    let world = World::new();
    world.json(&["daemon", "status"]).error("ENODAEMON", 4);
    for _ in 0..2 {
        let clients: Vec<_> = (0..16).map(|_| world.background(&["daemon", "start"])).collect();
        let pids: HashSet<_> = clients.into_iter().map(|client| client.finish().data()["pid"].as_i64()).collect();
        assert_eq!(pids.len(), 1);
        world.kill_daemon();
    }
}

#[test]
fn a_long_root_with_spaces_works_and_is_an_installation_of_its_own() {
    let (mut world, other) = (World::new(), World::with_lane("", &[]));
    world.root = world.home.join("it's a long root ".repeat(12));
    world.profile("", &[("boot", SERVE)]);
    assert_eq!(world.data(&["add", "b", "--up"])["runtime"]["healthy"], true);
    assert_eq!(world.data(&["list"])[0]["slug"], "b");
    other.json(&["show", "b"]).error("ENOLANE", 1);
}

#[test]
fn stacks_keep_their_pids_through_a_stop_and_a_restart() {
    let world = World::with_lane("", &[("boot", SERVE)]);
    let runtime = world.data(&["up", "a"]);
    for action in ["restart", "stop"] {
        let pid = world.data(&["daemon", "status"])["pid"].as_i64().unwrap();
        world.data(&["daemon", action]);
        eventually("the old daemon is gone", || !is_alive(pid));
        assert_eq!(http_get(world.port_base + 1, "/"), "hello\n");
        assert_eq!(world.data(&["runtime", "a"]), runtime);
    }
}

#[test]
fn the_secrets_of_whoever_starts_the_daemon_are_kept_nowhere() {
    let world = World::new();
    world.profile("", &[("boot", SERVE), ("test", "env")]);
    Outcome::of(world.command(&["add", "a", "--up"]).env("TOKEN", "hunter2")).succeeded();
    assert!(!world.ctl(&["hook", "test", "a"]).succeeded().contains("hunter2"));
    let pid = world.data(&["daemon", "status"])["pid"].to_string();
    let environment = Outcome::of(world.program("ps").args(["eww", "-p", &pid])).succeeded();
    assert!(environment.contains("LANES_ROOT=") && !environment.contains("hunter2"), "{environment}");
    assert_eq!(Outcome::of(world.program("grep").args(["-r", "hunter2"]).arg(&world.root)).status, 1);
}

#[test]
fn a_lane_actor_that_panics_is_restarted_and_the_others_do_not_notice() {
    let world = World::with_lane("", &[("boot", SERVE)]);
    world.data(&["up", "a"]);
    let other = world.data(&["add", "b", "--up"])["runtime"].take();
    world.data(&["daemon", "stop"]);
    let pid = Outcome::of(world.command(&["--json", "daemon", "start"]).env("CCAM_FAULT", "panic@actor:order")).data();
    assert_mentions(&world.json(&["down", "a"]).error("EINTERNAL", 1)["hint"], "try again");
    assert_eq!(world.data(&["runtime", "b"]), other);
    assert_eq!(world.data(&["show", "a"])["stack"], "up");
    assert_eq!(world.data(&["down", "a"])["lanes"][0]["was_running"], true);
    assert_eq!(world.data(&["daemon", "status"])["pid"], pid["pid"]);
}

#[test]
fn a_panic_in_an_actor_ends_its_hook_so_that_reads_do_not_wait_for_it() {
    let world = World::with_lane("", &[("test", GATE)]);
    world.data(&["daemon", "stop"]);
    Outcome::of(world.command(&["daemon", "start"]).env("CCAM_FAULT", "panic@2")).succeeded();
    let hook = world.background(&["hook", "test", "a"]);
    world.await_pid("arrived");
    world.json(&["down", "a"]).error("EINTERNAL", 1);
    world.background(&["list"]).finish().data();
    hook.finish().error("EINTERRUPTED", 1);
}

#[test]
fn a_hook_that_a_killed_daemon_left_running_is_ended() {
    let world = World::with_lane("", &[("boot", GATE)]);
    let client = world.background(&["up", "a"]);
    let hook = world.await_pid("arrived");
    world.kill_daemon();
    client.finish().error("ENODAEMON", 4);
    assert_eq!(world.data(&["runtime", "a"])["healthy"], false);
    assert!(!is_alive(hook));
}
