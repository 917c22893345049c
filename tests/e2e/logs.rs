//! `logs`: tails, following, the size cap, and staying inside `LOG_DIR`.

use crate::support::*;

fn with_services(boot: &str) -> World {
    let world = World::with_lane("", &[("boot", boot), ("health", "true")]);
    world.data(&["up", "a"]);
    world
}

#[test]
fn the_tail_of_each_service_is_labelled_unless_one_is_named() {
    let world = with_services("harness_spawn api seq 5\nharness_spawn web seq 7");
    eventually("both have logged", || world.ctl(&["logs", "a", "--tail", "1"]).succeeded() == "api | 5\nweb | 7");
    assert_eq!(world.ctl(&["logs", "a", "--service", "api", "--tail", "2"]).succeeded(), "4\n5");
    assert_eq!(world.ctl(&["logs", "a", "--tail", "0"]).succeeded(), "");
    assert_mentions(&world.json(&["logs", "a", "--tail", "20001"]).error("EUSAGE", 2)["hint"], "LOG_DIR");
}

#[test]
fn nothing_outside_the_log_folder_is_read() {
    let world = with_services("harness_spawn web seq 1");
    let outside = world.root.join(".state/lane1/secret.log");
    write(&outside, "secret\n");
    std::os::unix::fs::symlink(&outside, world.slot_dir("logs/link.log")).unwrap();
    for name in ["../secret", "link", outside.with_extension("").to_str().unwrap()] {
        assert_mentions(&world.json(&["logs", "a", "--service", name]).error("ENOLOG", 1)["hint"], "web");
    }
    assert!(!world.ctl(&["logs", "a"]).succeeded().contains("secret"));
}

#[test]
fn following_loses_no_line_across_a_rotation() {
    let world = with_services(&format!("harness_spawn web sh -c 'echo 0; {GATE}; seq -f %01000.0f 6000; echo end'"));
    let follower = Background::start(&mut world.command(&["logs", "a", "--follow"]));
    follower.await_output("0");
    world.open_gate();
    follower.await_output("end");
    assert!(world.slot_dir("logs/web.log.1").exists());
    assert!(follower.stdout().lines().filter_map(|line| line.parse::<u32>().ok()).eq(0..=6000));
}

#[test]
fn following_goes_on_across_ups_takes_in_new_services_and_ends_with_the_lane() {
    let world = with_services("harness_spawn web echo first");
    let follower = Background::start(&mut world.command(&["logs", "a", "--follow"]));
    follower.await_output("first");
    world.profile("", &[("boot", "harness_spawn web echo second\nharness_spawn api echo third")]);
    world.data(&["up", "a"]);
    follower.await_output("second");
    follower.await_output("api | third");
    world.data(&["remove", "a", "--yes"]);
    assert_eq!(follower.finish().succeeded().lines().count(), 3);
}

#[test]
fn a_flood_is_neither_blocked_nor_kept_while_the_daemon_is_stopped() {
    let flood = r#"seq -f %01000.0f 30000; echo $$ >"$HOME/done""#;
    let world = with_services(&format!("harness_spawn web sh -c '{GATE}; {flood}'"));
    world.data(&["daemon", "stop"]);
    world.open_gate();
    world.await_pid("done");
    eventually("the last line is logged", || world.ctl(&["logs", "a", "--tail", "1"]).succeeded().ends_with("030000"));
    let sizes = world.slot_dir("logs").read_dir().unwrap().map(|log| log.unwrap().metadata().unwrap().len());
    assert!(sizes.sum::<u64>() <= 8 << 20);
}

#[test]
fn following_waits_for_the_first_log_of_a_lane_that_has_a_slot() {
    let world = World::with_lane("", &[("boot", "harness_spawn web echo first"), ("health", "true")]);
    world.json(&["logs", "a", "--follow"]).error("ENOLOG", 1);
    world.data(&["env", "a"]);
    let requests =
        [r#"{"op":"logs","lane":1,"follow":true}"#, r#"{"op":"logs","lane":1,"follow":true,"service":"web"}"#];
    let mut followers = requests.map(|request| {
        let mut follower = Script::connect(&world);
        assert_eq!(follower.ask(request)["ok"], true);
        follower
    });
    world.data(&["up", "a"]);
    assert_eq!(followers.each_mut().map(|follower| follower.line()["line"].take()), ["first", "first"]);
    world.json(&["logs", "a", "--follow", "--service", "wbe"]).error("ENOLOG", 1);
}

#[test]
fn following_waits_for_a_service_of_a_lane_that_is_still_being_added() {
    let world = World::new();
    world.profile("", &[("boot", &format!("{GATE}\nharness_spawn web echo first")), ("health", "true")]);
    let mut script = Script::connect(&world);
    script.ask(serde_json::json!({ "op": "add", "title": "a", "repo": world.repo, "up": true }));
    assert_eq!(script.ask(r#"{"op":"logs","lane":1,"follow":true,"service":"web"}"#)["ok"], true);
    world.open_gate();
    assert_eq!(script.line()["line"], "first");
}
