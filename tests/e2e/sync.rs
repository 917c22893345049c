//! `sync`.

use serde_json::json;

use crate::support::*;

const LINES: &str = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";

/// The lane has a commit and every kind of uncommitted work, some of it in a file that the base has changed too.
fn behind_with_work() -> (World, std::path::PathBuf) {
    let world = World::new();
    world.change(&world.repo, "list", LINES);
    let lane = world.add("a");
    world.work_in(&lane);
    world.sh(
        &lane,
        "sed -i.old s/5/staged/ list; git add list; sed -i.old s/9/edited/ list; rm list.old
        touch meant; git add -N meant",
    );
    world.change(&world.repo, "list", &LINES.replace('1', "base"));
    world.change(&world.repo, "src/added", "by the base");
    (world, lane)
}

#[track_caller]
fn assert_synced(world: &World, lane: &std::path::Path) {
    assert_eq!(world.tip(lane, "HEAD~"), world.tip(lane, "main"));
    assert_eq!(
        world.git(lane, &["status", "--porcelain", "-uall"]),
        "MM index.html\nMM list\n A meant\n?? new/notes.txt"
    );
    let staged = LINES.replace('1', "base").replace('5', "staged");
    assert_eq!(world.git(lane, &["show", ":list"]), staged.trim());
    assert_eq!(read(lane.join("list")), staged.replace('9', "edited"));
    assert_eq!([read(lane.join(".env")), read(lane.join("src/added"))], ["SECRET=1", "by the base"]);
}

#[test]
fn uncommitted_work_is_carried_over_and_undo_takes_it_all_back() {
    let (world, lane) = behind_with_work();
    let before = world.snapshot(&lane);
    assert_eq!(results(&world.data(&["sync", "a"])), ["a synced"]);
    assert_synced(&world, &lane);
    assert_eq!(results(&world.data(&["sync", "a"])), ["a unchanged"]);
    assert_eq!(world.records().len(), 1);
    world.prune();
    world.data(&["undo", "a"]);
    assert_eq!(world.snapshot(&lane), before);
}

#[test]
fn after_a_kill_or_a_failure_at_any_step_it_is_whole_or_nothing() {
    for fault in ["kill", "fail"] {
        for step in 1.. {
            let (world, lane) = behind_with_work();
            let before = world.snapshot(&lane);
            world.restart_with_fault(&format!("{fault}@{step}"));
            world.ctl(&["sync", "a"]);
            if !read(world.root.join(".state/ccamd.log")).contains("injected fault") {
                assert!(step > 5);
                break;
            }
            eprintln!("{fault}, step {step}");
            let has_problem = world.data(&["show", "a"])["problem"].is_string();
            if !world.records().is_empty() {
                if !has_problem {
                    assert_synced(&world, &lane);
                }
                world.data(&["undo", "u1"]);
            }
            assert_eq!(world.snapshot(&lane), before);
        }
    }
}

#[test]
fn an_edit_at_the_last_moment_is_never_overwritten() {
    let (world, lane) = behind_with_work();
    let pause = world.pause_at("sync:journalled");
    let sync = world.background(&["sync", "a"]);
    pause.await_arrival();
    write(lane.join("list"), "typed just now");
    let before = world.snapshot(&lane);
    drop(pause);
    sync.finish().error("ESTALE", 3);
    assert_eq!(world.snapshot(&lane), before);
    assert_eq!(world.data(&["show", "a"])["problem"], json!(null));
}

#[test]
fn a_lane_that_cannot_be_synced_is_left_exactly_as_it_was_and_named() {
    let world = World::new();
    let lanes = ["committed", "edited", "ignored", "busy", "fine"].map(|slug| world.add(slug));
    world.change(&lanes[0], "index.html", "lane\n");
    write(lanes[1].join("index.html"), "lane\n");
    write(lanes[2].join(".env"), "SECRET=1");
    let agent = world.agent("s", &lanes[3]);
    agent.says(&["SessionStart", "UserPromptSubmit"]);
    world.change(&world.repo, "index.html", "base\n");
    world.change(&world.repo, ".env", "committed by mistake");
    let before = lanes.each_ref().map(|lane| world.snapshot(lane));

    let details = &world.json(&["sync", "--all"]).error("ECONFLICT", 1)["details"];
    assert_eq!(
        results(details),
        ["committed ECONFLICT", "edited ECONFLICT", "ignored EBLOCKED", "busy EBLOCKED", "fine synced"]
    );
    assert_eq!(details["lanes"][1]["files"], json!(["index.html"]));
    assert_eq!(lanes.each_ref().map(|lane| world.snapshot(lane))[..4], before[..4]);
    agent.says(&["Stop"]);
    assert_eq!(results(&world.data(&["sync", "busy"])), ["busy synced"]);
    assert_eq!(world.row("busy")["work"], "empty");
}

#[test]
fn a_pushed_branch_is_merged_with_the_fetched_base_so_that_no_push_needs_force() {
    let world = World::new();
    world.add_origin();
    let lane = world.lane_with("a", "a", "a");
    world.git(&lane, &["push", "--quiet", "origin", "HEAD"]);
    let colleague = world.colleague();
    let theirs = world.change(&colleague, "theirs", "");
    world.git(&colleague, &["push", "--quiet"]);
    world.data(&["sync", "a"]);
    assert_eq!(world.tip(&lane, "HEAD^2"), theirs);
    world.git(&lane, &["push", "--quiet", "origin", "HEAD"]);
}

#[test]
fn a_merged_lane_stays_merged() {
    let world = World::new();
    world.lane_with("a", "a", "a");
    world.git(&world.repo, &["merge", "--quiet", "feat/a"]);
    for file in ["1", "2"] {
        assert_eq!(results(&world.data(&["sync", "--all"])), ["a unchanged"]);
        assert_eq!(world.row("a")["work"], "merged");
        world.change(&world.repo, file, "");
    }
}

#[test]
fn a_sparse_lane_stays_sparse_and_clean() {
    let world = World::new();
    ["in/a", "out/a"].iter().for_each(|file| drop(world.change(&world.repo, file, "")));
    world.git(&world.repo, &["sparse-checkout", "set", "in"]);
    let lane = world.lane_with("a", "in/b", "");
    world.sh(
        &world.repo,
        "git sparse-checkout disable; echo 1 | tee in/a out/a out/new; git add .; git commit -qm Both",
    );
    world.data(&["sync", "a"]);
    assert_eq!((read(lane.join("in/a")), lane.join("out").exists()), ("1\n".into(), false));
    assert_eq!(world.git(&lane, &["status", "--porcelain"]), "");
}
