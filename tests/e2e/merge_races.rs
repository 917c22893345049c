//! `merge` beside a kill, a user at work in their checkout, another merge, and a test that hangs.

use std::path::PathBuf;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use crate::support::*;

/// Two lanes, of which the second must be rebased, and has uncommitted work.
fn scene() -> (World, [PathBuf; 2]) {
    let world = World::with_tests(SUITE).without_spares();
    world.add_origin();
    let lanes = ["a", "b"].map(|slug| world.lane_with(slug, slug, slug));
    write(lanes[1].join("edit"), "uncommitted");
    write(lanes[1].join(".env"), "SECRET=1");
    (world, lanes)
}

const MERGE: [&str; 6] = ["merge", "a", "b", "--yes", "--commit", "Edit"];
const MERGED: [&str; 3] = ["Edit", "Change b", "Change a"];

fn at_every_step(fault: &str, options: &[&str], only: impl Fn(usize) -> bool) {
    for step in (1..).filter(|step| only(*step)) {
        let (world, lanes) = scene();
        let before = lanes.each_ref().map(|lane| world.snapshot(lane));
        world.restart_with_fault(&format!("{fault}@{step}"));
        world.ctl(&[&MERGE, options].concat());
        if !read(world.root.join(".state/ccamd.log")).contains("injected fault") {
            return assert!(step > 8, "only {step} steps");
        }
        eprintln!("{fault}, step {step}");
        let listed = world.data(&["list"]);
        assert!(listed.as_array().unwrap().iter().all(|it| it["slug"].as_str().unwrap().len() == 1), "{listed}");
        assert_eq!(world.git(&world.repo, &["status", "--porcelain"]), "");
        if options.contains(&"--push") {
            assert_eq!(world.tip(&world.home.join("origin.git"), "main"), world.tip(&world.repo, "main"));
        }

        let merged = ["a", "b"].map(|file| world.repo.join(file).exists());
        assert_eq!(world.repo.join("edit").exists(), merged[1]);
        assert_eq!(world.records().len(), merged.iter().filter(|is_in| **is_in).count(), "{:?}", world.records());
        for (slug, _) in ["a", "b"].into_iter().zip(merged).rev().filter(|(_, is_in)| *is_in) {
            world.data(&["undo", slug, "--yes"]);
        }
        assert_eq!(lanes.each_ref().map(|lane| world.snapshot(lane)), before);
        assert!(options.contains(&"--push") || world.history() == ["Add a profile", "First"]);
    }
}

#[test]
fn after_a_kill_at_any_odd_step_each_lane_is_wholly_in_or_as_it_was() {
    at_every_step("kill", &[], |step| step % 2 == 1);
}

#[test]
fn and_at_any_even_step() {
    at_every_step("kill", &[], |step| step % 2 == 0);
}

#[test]
fn the_same_holds_for_lanes_that_are_pushed_and_kept() {
    at_every_step("kill", &["--push", "--keep", "--no-test"], |_| true);
}

#[test]
fn the_same_holds_after_a_failure() {
    at_every_step("fail", &["--no-test"], |_| true);
}

#[test]
fn a_kill_as_undo_takes_the_commits_off_is_finished() {
    for place in ["undo:journalled", "restore:files", "undo:taken-back"] {
        let (world, lanes) = scene();
        let before = world.snapshot(&lanes[1]);
        world.data(&MERGE);
        world.restart_with_fault(&format!("kill@{place}"));
        assert_eq!(world.ctl(&["undo", "--yes"]).status, 4);
        world.data(&["show", "b"]);
        assert_eq!((world.snapshot(&lanes[1]), &*world.history()[0]), (before, "Change a"));
    }
}

const STEPS: [&str; 6] =
    ["merge:built", "merge:tested", "merge:journalled", "merge:ready", "merge:moved", "merge:landed"];

/// `check` is also told whether the base had moved by the time that the user acted.
fn with_user_at(step: &str, script: &str, check: impl Fn(&World, Outcome, bool)) {
    eprintln!("{script}, step {step}");
    let (world, _) = scene();
    let pause = world.pause_at(step);
    let merge = world.background(&MERGE);
    pause.await_arrival();
    let had_moved = world.repo.join("a").exists();
    world.sh(&world.repo, script);
    drop(pause);
    check(&world, merge.finish(), had_moved);
}

#[test]
fn the_user_commits_at_any_step() {
    for step in STEPS {
        with_user_at(step, "echo mine >mine; git add mine; git commit -qm Mine", |world, outcome, had_moved| {
            outcome.succeeded();
            let expected =
                if had_moved { [&["Mine"][..], &MERGED].concat() } else { [&MERGED[..], &["Mine"]].concat() };
            assert_eq!(world.history()[..4], expected);
            assert_eq!(world.test_runs(), if had_moved { 1 } else { 2 });
            assert_eq!(world.git(&world.repo, &["status", "--porcelain"]), "");
        });
    }
}

#[test]
fn the_user_switches_branch_at_any_step() {
    for step in STEPS {
        with_user_at(step, "git switch -qc mine origin/main", |world, outcome, _| {
            outcome.succeeded();
            assert_eq!(world.history()[..3], MERGED);
            assert_eq!(world.tip(&world.repo, "mine"), world.tip(&world.repo, "origin/main"));
            assert_eq!(world.git(&world.repo, &["status", "--porcelain"]), "");
        });
    }
}

#[test]
fn the_user_writes_a_file_that_is_to_arrive_at_any_step() {
    for step in STEPS {
        with_user_at(step, "echo mine >b", |world, outcome, had_moved| {
            assert_eq!(read(world.repo.join("b")), "mine\n");
            assert_eq!(
                [outcome.status == 0, world.row("b").is_null(), world.repo.join("edit").exists()],
                [had_moved; 3],
                "{outcome:?}"
            );
        });
    }
}

#[test]
fn a_lane_that_changes_while_it_waits_stays_out_and_one_that_changes_later_is_kept() {
    for (step, result) in [("merge:tested", "b ESTALE"), ("merge:moved", "b merged")] {
        with_user_at(step, "echo newer >../lanes/app__b/edit", |world, outcome, _| {
            let reply: serde_json::Value = serde_json::from_str(&outcome.stdout).unwrap();
            assert_eq!(results(reply.get("data").unwrap_or(&reply["error"]["details"])), ["a merged", result]);
            assert_eq!(read(world.root.join("app__b/edit")), "newer\n");
        });
    }
}

#[test]
fn a_push_that_a_colleague_overtakes_starts_again_from_their_commit() {
    let (world, _) = scene();
    let pause = world.pause_at("merge:ready");
    let merge = world.background(&[&MERGE[..], &["--push"]].concat());
    pause.await_arrival();
    world.sh(&world.colleague(), "touch theirs; git add .; git commit -qm Theirs; git push -q");
    drop(pause);
    merge.finish().data();
    assert_eq!((&*world.history()[3], world.test_runs()), ("Theirs", 2));
}

#[test]
fn merges_that_wait_for_an_earlier_one_are_tested_together() {
    let world = World::with_tests(&format!("{SUITE}\n{GATE}"));
    ["a", "b", "c"].iter().for_each(|slug| drop(world.lane_with(slug, slug, "")));
    let first = world.background(&["merge", "a", "--yes"]);
    world.await_pid("arrived");
    let mut others = ["b", "c"].map(|slug| {
        let mut script = Script::connect(&world);
        let mut line =
            script.ask(json!({ "op": "merge", "lanes": [slug], "confirm": true, "progress": true }).to_string());
        while !line.to_string().contains("waiting for an earlier merge") {
            line = script.line();
        }
        script
    });
    world.open_gate();
    first.finish().data();
    for script in &mut others {
        assert_eq!(std::iter::repeat_with(|| script.line()).find(|line| line["ok"].is_boolean()).unwrap()["ok"], true);
    }
    assert_eq!((world.history()[..3].join(", "), world.test_runs()), ("Change c, Change b, Change a".into(), 2));
}

#[test]
fn two_merges_of_the_same_lanes_in_opposite_order_put_each_in_once() {
    let world = World::with_tests(SUITE);
    ["a", "b"].iter().for_each(|slug| drop(world.lane_with(slug, slug, "")));
    let merges = [["a", "b"], ["b", "a"]].map(|[one, other]| world.background(&["merge", one, other, "--yes"]));
    assert_eq!(merges.map(|merge| merge.finish().status == 0).iter().filter(|succeeded| **succeeded).count(), 1);
    assert_eq!((world.history().len(), world.data(&["list"])), (4, json!([])));
}

#[test]
fn a_test_that_hangs_outlives_ctrl_c_and_ends_with_down() {
    let world = World::with_tests(&format!("[ ! -e hangs ] || {{ {GATE}; }}"));
    let lane = world.lane_with("hangs", "hangs", "");
    world.lane_with("fine", "fine", "");
    let before = world.snapshot(&lane);
    let merge = world.background(&["merge", "hangs", "fine", "--yes"]);
    let test = world.await_pid("arrived");
    kill(Pid::from_raw(merge.pid() as i32), Signal::SIGINT).unwrap();
    merge.finish();
    assert!(is_alive(test));

    world.data(&["down", "hangs"]);
    eventually("only that lane is left", || world.data(&["list"]).as_array().unwrap().len() == 1);
    assert!(!is_alive(test));
    assert_eq!((world.snapshot(&lane), &*world.history()[0]), (before, "Change fine"));
}

#[test]
fn a_test_that_times_out_has_failed() {
    let world = World::new();
    world.profile("HOOK_TIMEOUT=1", &[("test", GATE)]);
    world.data(&["trust"]);
    world.lane_with("a", "a", "");
    assert_mentions(&world.json(&["merge", "a", "--yes"]).error("ETESTS", 1)["message"], "timed out");
    assert!(!is_alive(world.await_pid("arrived")));
}
