//! `up`: boot, health, and what it says when either fails.

use serde_json::json;

use crate::support::*;

#[test]
fn up_replaces_the_stack_and_keeps_no_variable_of_the_last_caller() {
    let boot = format!("echo \"${{ONCE-unset}}\" >seen\n{SERVE}");
    let world = World::with_lane("", &[("boot", &boot)]);
    let first = Outcome::of(world.command(&["--json", "up", "a"]).env("ONCE", "set")).data();
    assert_eq!(http_get(world.port_base + 1, "/seen"), "set\n");
    assert_eq!(world.ctl(&["up", "a"]).succeeded(), format!("http://a.localhost:{}", world.port_base + 1));
    assert_eq!(http_get(world.port_base + 1, "/seen"), "unset\n");
    assert!(!is_alive(first["services"][0]["pid"].as_i64().unwrap()));
}

#[test]
fn a_missing_or_malformed_profile_is_named_with_the_way_out() {
    let world = World::new();
    let lane = world.add("a");
    let error = world.json(&["up", "a"]).error("ENOPROFILE", 1);
    for place in [&lane, &world.repo] {
        assert_mentions(&error["message"], place.join(".ccam/profile").to_str().unwrap());
    }
    world.profile("", &[]);
    assert_mentions(&world.json(&["up", "a"]).error("ENOHOOK", 1)["hint"], "harness_spawn");
    world.profile("what is this", &[("boot", SERVE)]);
    assert_mentions(&world.json(&["up", "a"]).error("EBADPROFILE", 1), "profile.env:3");
    world.profile("", &[("boot", "true\r\ntrue\r")]);
    assert_mentions(&world.json(&["up", "a"]).error("EBADPROFILE", 1), "CRLF");
}

#[test]
fn a_service_that_dies_fails_up_with_its_last_words_whatever_stands_for_health() {
    let boot = ("boot", "harness_spawn web sh -c 'echo last words; exit 7'");
    let late = ("boot", "harness_spawn web sh -c 'sleep 0.02; echo last words; exit 7'");
    let no_ports = World::with_lane("", &[late]);
    write(no_ports.repo.join(".ccam/profile/profile.env"), "");
    for world in [World::with_lane("", &[boot]), World::with_lane("", &[boot, ("health", GATE)]), no_ports] {
        let error = world.json(&["up", "a"]).error("EUNHEALTHY", 1);
        assert_mentions(&error["message"], "web exited with status 7");
        assert_eq!(error["details"]["lines"], json!(["last words"]));
        assert_eq!(world.data(&["runtime", "a"])["last_error"]["code"], "EUNHEALTHY");
    }
}

#[test]
fn a_service_that_exits_cleanly_without_opening_its_port_is_named_while_another_lives() {
    for (name, keys) in [("web", "HEALTH_TIMEOUT=900"), ("server", "HEALTH_TIMEOUT=0.5")] {
        let boot = format!("harness_spawn worker sleep 300\nharness_spawn {name} echo last words");
        let error = World::with_lane(keys, &[("boot", &boot)]).json(&["up", "a"]).error("EUNHEALTHY", 1);
        assert_mentions(&error["message"], format!("its service {name} "));
        assert_eq!(error["details"]["lines"], json!(["last words"]));
    }
}

#[test]
fn a_service_that_cannot_be_started_fails_up_although_boot_goes_on() {
    let world = World::with_lane("", &[("boot", &format!("harness_spawn worker no-such-program\n{SERVE}"))]);
    let error = world.json(&["up", "a"]).error("EUNHEALTHY", 1);
    assert_mentions(&error["message"], "worker exited with status 127");
    assert_mentions(&error["details"], "no-such-program: command not found");
}

#[test]
fn a_silent_port_times_out_and_leaves_the_service_as_evidence() {
    let world = World::with_lane("HEALTH_TIMEOUT=0.2", &[("boot", "harness_spawn web sleep 300")]);
    assert_mentions(&world.json(&["up", "a"]).error("EUNHEALTHY", 1)["hint"], "web.log");
    let runtime = world.data(&["runtime", "a"]);
    assert_eq!([&runtime["healthy"], &runtime["services"][0]["alive"]], [false, true]);
}

#[test]
fn a_stranger_that_takes_the_port_during_boot_is_named_even_if_it_satisfies_the_health_hook() {
    let boot = format!("{GATE}\nharness_spawn web sleep 300");
    for hooks in [&[("boot", &*boot)][..], &[("boot", &boot), ("health", "true")]] {
        let world = World::with_lane("", hooks);
        let up = world.background(&["up", "a"]);
        world.await_pid("arrived");
        let stranger = world.stranger(world.port_base + 1, &world.home);
        world.open_gate();
        assert_mentions(&up.finish().error("EUNHEALTHY", 1), format!("(pid {})", stranger.pid()));
        world.data(&["down", "a"]);
        assert!(is_alive(stranger.pid()));
    }
}

#[test]
fn the_steps_run_in_order_and_build_only_when_asked() {
    let step = r#"basename "$0" >>"$HOME/steps"; test -d tmp/cache"#;
    let world = World::with_lane("LANE_DIRS=tmp/cache", &["build", "boot", "health", "stop"].map(|name| (name, step)));
    world.data(&["up", "a"]);
    world.data(&["up", "a", "--build"]);
    assert_eq!(read(world.home.join("steps")).replace(".sh\n", " "), "boot health stop build boot health ");
}

#[test]
fn lane_dirs_are_made_through_no_symlink_and_never_in_an_adopted_lane() {
    let world = World::with_lane("LANE_DIRS=tmp/cache", &[("boot", SERVE)]);
    std::os::unix::fs::symlink(&world.home, world.root.join("app__a/tmp")).unwrap();
    assert_eq!(world.json(&["up", "a"]).status, 1);
    world.data(&["adopt"]);
    assert_eq!(world.data(&["up"])["healthy"], true);
    assert!(!world.home.join("cache").exists() && !world.repo.join("tmp").exists());
}

#[test]
fn the_lanes_own_profile_wins_over_its_sources() {
    let world = World::with_lane("", &[("boot", "exit 1")]);
    let own = world.root.join("app__a/.ccam/profile");
    write(own.join("profile.env"), read(world.repo.join(".ccam/profile/profile.env")));
    write(own.join("boot.sh"), SERVE);
    assert_eq!(world.data(&["up", "a"])["healthy"], true);
}

#[test]
fn up_goes_on_after_its_client_is_killed_or_does_not_wait() {
    let world = World::with_lane("", &[("boot", &format!("{GATE}\necho going on\n{SERVE}"))]);
    world.add("b");
    let client = world.background(&["up", "a"]);
    world.await_pid("arrived");
    drop(client);
    world.data(&["up", "b", "--no-wait"]);
    world.open_gate();
    for lane in ["a", "b"] {
        eventually("the stack is healthy", || world.data(&["runtime", lane])["healthy"] == true);
    }
}

#[test]
fn a_lane_that_is_added_with_up_shows_as_starting_until_it_is_healthy() {
    let world = World::new();
    world.profile("", &[("boot", "true")]);
    world.ctl(&["add", "One", "--up", "--no-wait"]).succeeded();
    assert_eq!(world.data(&["show", "one"])["stack"], "starting");
}

#[test]
fn a_service_keeps_its_input_open_and_each_line_is_logged_at_once() {
    let script = "import sys; print('a line that nobody flushed'); sys.stdin.read(); print('the input ended')";
    let world = World::with_lane("", &[("boot", &format!("harness_spawn watch python3 -c \"{script}\"\n{SERVE}"))]);
    world.data(&["up", "a"]);
    let log = world.slot_dir("logs").join("watch.log");
    eventually("the line is in the log", || !read(&log).is_empty());
    assert_eq!(world.data(&["runtime", "a"])["healthy"], true);
    assert_eq!(read(&log), "a line that nobody flushed\n");
}
