//! No hook that runs unasked can destroy work that was counted or restored.

use std::path::PathBuf;

use serde_json::json;

use crate::support::*;

/// A lane with three files of work. The hook does nothing until [`arm`] gives it a script.
fn lane_with(hook: &str) -> (World, PathBuf) {
    let world = World::new();
    world.profile(
        "ENV_FILES=.env",
        &[(hook, "if [ -e ~/script ]; then . ~/script; fi"), ("boot", "true"), ("health", "true")],
    );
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

#[track_caller]
fn assert_work_is_in_a_record(world: &World) -> PathBuf {
    world.data(&["gc"]);
    let folder = PathBuf::from(world.records()[0]["path"].as_str().unwrap());
    assert_eq!(WORK.map(|name| read(folder.join("files").join(name))), ["mine"; 3]);
    folder
}

#[test]
fn what_bootstrap_changes_of_the_restored_work_is_put_back() {
    for (verb, ending) in [("reset", "true"), ("remove", "true"), ("reset", "false")] {
        let (world, lane) = lane_with("bootstrap");
        world.data(&[verb, "a", "--yes"]);
        arm(&world, &format!("{DAMAGE}; {ending}"));
        let undone = world.ctl(&["undo", "a"]);
        assert_eq!(undone.status == 0, ending == "true");
        assert!(undone.stderr.contains("index.html, notes, todo"), "{undone:?}");
        assert_eq!(WORK.map(|name| read(lane.join(name))), ["mine"; 3]);
        world.json(&["undo"]).error("ENORECORD", 1);
        world.data(&["undo", world.records()[0]["id"].as_str().unwrap()]);
        assert_eq!(read(lane.join("todo/x")), "hook\n");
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
    assert!(world.records().is_empty());
}

#[test]
fn a_record_outlives_a_daemon_that_dies_during_a_hook() {
    for (hook, verb) in
        [("bootstrap", &["undo", "a"][..]), ("teardown", &["remove", "a", "--yes"]), ("stop", &["reset", "a", "--yes"])]
    {
        let (world, _) = lane_with(hook);
        if hook == "bootstrap" {
            world.data(&["remove", "a", "--yes"]);
        } else if hook == "stop" {
            world.data(&["up", "a"]);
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
    assert_eq!(world.records()[0]["action"], "restored");
    world.json(&["undo", "a"]).error("ENORECORD", 1);
}

#[test]
fn a_failed_teardown_keeps_a_record_if_it_changed_anything_and_is_skipped_only_by_name() {
    let (world, lane) = lane_with("teardown");
    arm(&world, "false");
    assert_mentions(&world.json(&["remove", "a", "--yes"]).error("EHOOK", 1)["hint"], "--force=skip-teardown");
    assert!(world.records().is_empty());

    arm(&world, &format!("{DAMAGE}; false"));
    assert_mentions(&world.json(&["remove", "a", "--yes", "--force"]).error("EHOOK", 1)["message"], "ccamctl undo");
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

#[test]
fn what_a_stop_hook_destroys_is_in_the_verbs_one_record() {
    for verb in [&["reset", "a", "--yes"][..], &["remove", "a", "--yes"], &["undo", "a"]] {
        let (world, lane) = lane_with("stop");
        world.data(&["reset", "a", "--yes"]);
        WORK.iter().for_each(|name| write(lane.join(name), "mine"));
        world.data(&["up", "a"]);
        arm(&world, DAMAGE);
        assert_mentions(&world.data(verb)["notices"], "index.html, notes, todo");
        assert_eq!([&world.records()[0]["id"], &world.records()[0]["action"]], ["u2", verb[0]]);
        world.data(&["undo", "u2"]);
        assert_eq!(WORK.map(|name| read(lane.join(name))), ["mine"; 3]);
    }
}

#[test]
fn a_stop_hook_that_makes_the_count_stale_leaves_a_record() {
    let (world, _) = lane_with("stop");
    world.data(&["up", "a"]);
    arm(&world, DAMAGE);
    let facts = world.data(&["preflight", "reset", "a"]);
    let refused = world.json(&["reset", "a", "--yes", "--expect", facts["fingerprint"].as_str().unwrap()]);
    assert_mentions(&refused.error("ESTALE", 3)["message"], "ccamctl undo u1");
    assert_work_is_in_a_record(&world);
}

#[test]
fn staged_work_that_a_stop_hook_drops_can_be_brought_back() {
    let (world, lane) = lane_with("stop");
    world.git(&lane, &["add", "notes"]);
    write(lane.join("notes"), "newer");
    world.data(&["up", "a"]);
    arm(&world, "git reset --quiet");
    world.data(&["reset", "a", "--yes"]);
    world.data(&["undo", "u1"]);
    assert_eq!(world.git(&lane, &["show", ":notes"]), "mine");
}

#[test]
fn warnings_outlive_a_failure_and_two_hooks_leave_one_record() {
    let (world, lane) = lane_with("stop");
    world.profile(
        "",
        &[("stop", "rm notes; exit 1"), ("bootstrap", "test ! -e ~/armed"), ("boot", "true"), ("health", "true")],
    );
    world.data(&["up", "a"]);
    write(lane.join("notes"), "mine");
    write(world.home.join("armed"), "");
    let error = world.json(&["reset", "a", "--yes"]).error("EHOOK", 1);
    assert_mentions(&error["notices"], "the stop hook of lane 1 (a) failed");
    assert_eq!(world.records().len(), 1);
    assert_mentions(&error["hint"], format!("ccamctl undo {}", world.records()[0]["id"].as_str().unwrap()));
    assert_work_is_in_a_record(&world);
}

#[test]
fn ignored_work_that_bootstrap_destroys_in_a_reset_comes_back_and_the_rest_stays_as_it_is_by_then() {
    let (world, lane) = lane_with("bootstrap");
    write(world.repo.join(".git/info/exclude"), "cache.db\n");
    write(lane.join(".env"), "EDITED=1\n");
    write(lane.join("cache.db"), "before");
    write(lane.join("node_modules/fork/patch.js"), "mine");
    world.git(&lane.join("node_modules/fork"), &["init", "--quiet"]);
    arm(&world, "echo EXAMPLE=1 >.env; rm -rf node_modules");
    assert_mentions(&world.data(&["reset", "a", "--yes"])["notices"], ".env, node_modules/fork changed");
    write(lane.join("cache.db"), "after");
    world.data(&["undo"]);
    assert!(read(lane.join(".env")).starts_with("EDITED=1\n"));
    assert_eq!(["node_modules/fork/patch.js", "cache.db"].map(|name| read(lane.join(name))), ["mine", "after"]);
    assert!(lane.join("node_modules/fork/.git/HEAD").exists());
}

#[test]
fn restored_work_is_copied_before_a_bootstrap_that_had_to_wait_for_up() {
    for (verb, script) in [("reset", DAMAGE), ("remove", DAMAGE), ("reset", "touch made")] {
        let (world, _) = lane_with("bootstrap");
        world.data(&[verb, "a", "--yes"]);
        world.data(&["trust", "--revoke"]);
        world.data(&["undo", "a"]);
        assert!(world.records().is_empty());
        arm(&world, script);
        let notices = world.data(&["up", "a"])["notices"].take();
        if script == DAMAGE {
            assert_mentions(&notices, "index.html, notes, todo");
            assert_work_is_in_a_record(&world);
        } else {
            eventually("the copy is gone", || world.root.join(".state/undo").read_dir().unwrap().count() == 0);
        }
    }
}

#[test]
fn work_is_copied_before_up_tries_a_failed_bootstrap_again() {
    let (world, lane) = lane_with("bootstrap");
    arm(&world, "exit 1");
    world.json(&["reset", "a", "--yes"]).error("EHOOK", 1);
    world.data(&["gc", "--all", "--yes"]);
    WORK.iter().for_each(|name| write(lane.join(name), "mine"));
    arm(&world, DAMAGE);
    assert_mentions(&world.data(&["up", "a"])["notices"], "index.html, notes, todo");
    assert_work_is_in_a_record(&world);
}

#[test]
fn commits_and_staged_work_that_bootstrap_drops_after_an_undo_are_put_back() {
    let (world, lane) = lane_with("bootstrap");
    world.work_in(&lane);
    let record = world.force("remove", &lane);
    arm(&world, "git reset --quiet --hard main");
    world.data(&["undo", &record]);
    assert_eq!(world.git(&lane, &["log", "-1", "--format=%s"]), "Work");
    assert_eq!([world.git(&lane, &["show", ":index.html"]), read(lane.join("index.html"))], ["staged", "unstaged"]);
}

#[test]
fn a_sqlite_database_is_never_restored_beside_another_versions_log() {
    let (world, lane) = lane_with("bootstrap");
    write(world.repo.join(".git/info/exclude"), "*.db*\n");
    write(lane.join("app.db"), "precious");
    arm(&world, "echo seeded >app.db");
    world.data(&["reset", "a", "--yes"]);
    write(lane.join("app.db-wal"), "newer rows");
    arm(&world, "");
    let newer = world.data(&["undo"])["saved"].take();
    assert!(read(lane.join("app.db")) == "precious" && !lane.join("app.db-wal").exists());
    world.data(&["undo", newer.as_str().unwrap()]);
    assert_eq!(["app.db", "app.db-wal"].map(|name| read(lane.join(name))), ["seeded\n", "newer rows"]);
}

#[test]
fn what_boot_overwrites_in_a_reset_comes_back() {
    let world = World::with_lane("", &[("boot", "echo example >.env"), ("health", "true")]);
    let file = world.root.join("app__a/.env");
    write(&file, "mine");
    world.data(&["reset", "a", "--yes", "--up"]);
    world.data(&["undo"]);
    assert_eq!(read(file), "mine");
}
