//! No hook that runs unasked can destroy work that was counted or restored.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::*;

/// A lane with three files of work. The hook does nothing until [`arm`] gives it a script.
fn lane_with(hook: &str) -> (World, PathBuf) {
    let world = World::new();
    world.profile("ENV_FILES=.env", &[(hook, "if [ -e ~/script ]; then . ~/script; fi")]);
    write(world.repo.join(".ccam/profile/lane.env"), "PORT=${WEB_PORT}");
    world.ctl(&["trust"]).succeeded();
    let lane = world.add("a");
    WORK.iter().for_each(|name| write(lane.join(name), "mine"));
    (world, lane)
}

const WORK: [&str; 3] = ["index.html", "notes", "todo"];
const DAMAGE: &str = "echo hook > index.html; rm notes todo; mkdir todo; echo hook > todo/x; echo hook > made";

fn arm(world: &World, script: &str) {
    write(world.home.join("script"), script);
}

fn records(world: &World) -> Vec<Value> {
    world.data(&["undo", "--list"]).as_array().unwrap().clone()
}

#[track_caller]
fn assert_work_is_in_a_record(world: &World) -> PathBuf {
    world.data(&["gc"]);
    let folder = PathBuf::from(records(world)[0]["path"].as_str().unwrap());
    assert_eq!(WORK.map(|name| read(folder.join("files").join(name))), ["mine"; 3]);
    folder
}

#[test]
fn a_record_stays_if_bootstrap_changes_what_undo_restored() {
    for (verb, ending) in [("reset", "true"), ("remove", "true"), ("reset", "false")] {
        let (world, _) = lane_with("bootstrap");
        world.data(&[verb, "a", "--yes"]);
        arm(&world, &format!("{DAMAGE}; {ending}"));
        let undone = world.ctl(&["undo", "a"]);
        assert_eq!(undone.status == 0, ending == "true");
        let folder = assert_work_is_in_a_record(&world);
        assert!(undone.stderr.contains("index.html, notes, todo"), "{undone:?}");
        assert!(undone.stderr.contains(folder.to_str().unwrap()), "{undone:?}");
    }
}

#[test]
fn a_record_is_spent_if_only_the_lanes_port_and_a_files_time_changed() {
    let (world, lane) = lane_with("bootstrap");
    let before = read(lane.join(".env"));
    world.data(&["remove", "a", "--yes"]);
    world.add("b");
    arm(&world, "printf mine > notes");
    world.data(&["undo", "a"]);
    assert_ne!(read(lane.join(".env")), before);
    assert!(records(&world).is_empty());
}

#[test]
fn a_record_outlives_a_daemon_that_dies_during_a_hook() {
    for (hook, verb) in [("bootstrap", &["undo", "a"][..]), ("teardown", &["remove", "a", "--yes"])] {
        let (world, _) = lane_with(hook);
        if hook == "bootstrap" {
            world.data(&["remove", "a", "--yes"]);
        }
        arm(&world, &format!("{DAMAGE}; {GATE}"));
        let running = world.background(verb);
        world.await_pid("arrived");
        world.kill_daemon();
        running.finish();
        world.data(&["show", "a"]);
        assert_work_is_in_a_record(&world);
    }
}

#[test]
fn undo_brings_back_the_lane_as_it_was_before_teardown() {
    let (world, lane) = lane_with("teardown");
    arm(&world, DAMAGE);
    world.data(&["remove", "a", "--yes"]);
    assert_eq!(read(assert_work_is_in_a_record(&world).join("later/index.html")), "hook\n");
    world.data(&["undo", "a"]);
    assert_eq!(WORK.map(|name| read(lane.join(name))), ["mine"; 3]);
    assert_eq!(read(lane.join("made")), "hook\n");
}

#[test]
fn a_failed_teardown_keeps_a_record_if_it_changed_anything_and_is_skipped_only_by_name() {
    let (world, lane) = lane_with("teardown");
    arm(&world, "false");
    assert_mentions(&world.json(&["remove", "a", "--yes"]).error("EHOOK", 1)["hint"], "--force=skip-teardown");
    assert!(records(&world).is_empty());

    arm(&world, &format!("{DAMAGE}; false"));
    assert_mentions(&world.json(&["remove", "a", "--yes", "--force"]).error("EHOOK", 1)["message"], "undo record");
    assert_work_is_in_a_record(&world);
    world.data(&["undo", "a"]);
    assert_eq!(WORK.map(|name| read(lane.join(name))), ["mine"; 3]);
    world.data(&["remove", "a", "--yes", "--force=skip-teardown"]);
    assert!(!lane.exists());
}

#[test]
fn preflight_and_remove_say_when_teardown_is_skipped() {
    for cause in ["folder is missing", "is not trusted"] {
        let (world, lane) = lane_with("teardown");
        if cause == "is not trusted" {
            world.data(&["trust", "--revoke"]);
        } else {
            std::fs::remove_dir_all(lane).unwrap();
        }
        let facts = world.data(&["preflight", "remove", "a"]);
        assert_eq!(facts["not_undoable"], json!([]));
        assert_mentions(&facts["findings"], cause);
        assert_mentions(&world.data(&["remove", "a", "--yes"])["notices"], cause);
    }
}
