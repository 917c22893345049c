//! The counts, blockers and warnings, and the consent that rests on them.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::support::*;

fn edit_and_commit(world: &World, dir: &Path, name: &str, content: &str) -> String {
    write(dir.join(name), content);
    world.commit(dir, content)
}

#[test]
fn files_are_counted_one_by_one_whatever_git_is_told_to_hide() {
    let world = World::new();
    for name in ["assumed", "skipped", "skipped-and-deleted", "script"] {
        write(world.repo.join(name), "old");
    }
    world.commit(&world.repo, "More");
    let lane = world.add("fix");
    world.git(&lane, &["config", "status.showUntrackedFiles", "no"]);
    world.git(&lane, &["config", "core.fileMode", "false"]);
    world.git(&lane, &["update-index", "--assume-unchanged", "assumed"]);
    world.git(&lane, &["update-index", "--skip-worktree", "skipped", "skipped-and-deleted"]);
    write(lane.join("assumed"), "new");
    write(lane.join("skipped"), "new");
    fs::remove_file(lane.join("skipped-and-deleted")).unwrap();
    set_mode(lane.join("script"), 0o755);
    (0..50).for_each(|number| write(lane.join(format!("folder/{number}")), "new"));
    write(lane.join(".env"), "SECRET=1");
    assert_eq!(world.git(&lane, &["status", "--porcelain"]), "");

    assert_eq!(counts(&world.preflight("remove", &lane)), [4, 50, 0, 1]);
    assert_eq!(counts(&world.preflight("reset", &lane)), [4, 50, 0, 0]);
    let listed = &world.data(&["list", "--git"])[0];
    assert_eq!([&listed["dirty"], &listed["untracked"], &listed["unpushed"]], [4, 50, 0]);
    world.round_trip("remove", &lane);
    world.round_trip("reset", &lane);
    world.force("reset", &lane);
    assert!(["assumed", "skipped", "skipped-and-deleted"].iter().all(|name| read(lane.join(name)) == "old"));
}

#[test]
fn an_edit_to_a_flagged_file_counts_even_if_the_index_has_its_size_and_times() {
    let world = World::new();
    write(world.repo.join("assumed"), "old");
    world.commit(&world.repo, "More");
    let lane = world.add("fix");
    // Git gets here by itself if the edit falls in the second of the checkout. A filter does it without the race.
    write(lane.join("assumed"), "new");
    fs::File::open(lane.join("assumed")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    write(world.repo.join(".git/info/attributes"), "assumed filter=old");
    world.git(&lane, &["-c", "filter.old.clean=sed s/new/old/", "add", "assumed"]);
    fs::remove_file(world.repo.join(".git/info/attributes")).unwrap();
    world.git(&lane, &["update-index", "--assume-unchanged", "assumed"]);

    assert_eq!(world.preflight("remove", &lane)["dirty"], 1);
    world.force("reset", &lane);
    assert_eq!(read(lane.join("assumed")), "old");
    world.data(&["undo", "fix"]);
    assert_eq!(read(lane.join("assumed")), "new");
}

#[test]
fn a_count_that_fails_is_an_error_and_hides_no_other_lane() {
    let world = World::new();
    let (lane, _) = (world.add("fix"), world.add("other"));
    write(world.repo.join(".git/worktrees/app__fix/index"), "not an index, but long enough to be taken for one");
    world.json(&["preflight", "remove", "fix"]).error("EGIT", 1);
    world.json(&["remove", "fix", "--yes", "--force"]).error("EGIT", 1);
    let listed = world.data(&["list", "--git"]);
    assert!(listed[0]["dirty"].is_null() && listed[1]["dirty"] == 0 && lane.exists());
}

#[test]
fn commits_count_until_something_else_holds_them() {
    let world = World::new();
    let origin = world.add_origin();
    let lane = world.add("fix");
    edit_and_commit(&world, &lane, "a", "one");
    assert_blocked(&world, "remove", &lane, "unpushed-commits");
    world.git(&lane, &["push", "--quiet", "--set-upstream", "origin", "HEAD"]);
    assert_eq!(world.preflight("remove", &lane)["unpushed"], 0);

    world.git(&origin, &["branch", "-D", "feat/fix"]);
    world.json(&["reset", "fix", "--yes"]).error("EUNPUSHED", 3);
    assert_blocked(&world, "remove", &lane, "unpushed-commits");
    world.git(&lane, &["tag", "kept"]);
    assert_eq!(world.preflight("remove", &lane)["unpushed"], 0);
    world.git(&lane, &["switch", "--quiet", "--detach"]);
    edit_and_commit(&world, &lane, "a", "detached");
    assert_blocked(&world, "reset", &lane, "unpushed-commits");
}

#[test]
fn commits_left_on_the_lanes_branch_count_and_the_branch_it_switched_to_survives() {
    let world = World::new();
    let lane = world.add("fix");
    let left = edit_and_commit(&world, &lane, "a", "left behind");
    world.git(&lane, &["switch", "--quiet", "--create", "other", "main"]);
    let other = edit_and_commit(&world, &lane, "b", "elsewhere");
    for verb in ["reset", "remove"] {
        assert_eq!(world.preflight(verb, &lane)["unpushed"], 1);
        assert_blocked(&world, verb, &lane, "unpushed-commits");
        assert_eq!(world.git(&lane, &["rev-parse", "feat/fix"]), left);
    }
    world.force("remove", &lane);
    assert_eq!(world.git(&world.repo, &["rev-parse", "other"]), other);
}

#[test]
fn work_that_the_base_took_in_needs_no_force_even_once_the_base_moved_on() {
    for merge in [&["merge", "--squash", "feat/fix"][..], &["cherry-pick", "main..feat/fix"]] {
        let world = World::new();
        let lane = world.add("fix");
        edit_and_commit(&world, &lane, "index.html", "one\n");
        edit_and_commit(&world, &lane, "index.html", "two\n");
        edit_and_commit(&world, &world.repo, "unrelated", "first");
        world.git(&world.repo, merge);
        world.commit(&world.repo, "Merge");
        edit_and_commit(&world, &world.repo, "index.html", "the same lines again\n");
        assert_eq!(world.preflight("remove", &lane)["blocked"], json!([]));

        edit_and_commit(&world, &lane, "index.html", "two \n");
        assert_eq!(world.preflight("remove", &lane)["unpushed"], 1);
        world.git(&lane, &["reset", "--quiet", "--hard", "HEAD~"]);
        world.data(&["remove", "fix", "--yes"]);
    }
}

#[test]
fn an_operation_in_progress_blocks_is_cleared_by_reset_and_goes_on_after_undo() {
    for operation in ["rebase", "merge", "cherry-pick"] {
        let world = World::new();
        let lane = world.add("fix");
        edit_and_commit(&world, &lane, "index.html", "ours");
        world.git(&lane, &["branch", "backup"]);
        world.git(&lane, &["branch", "--set-upstream-to", "backup"]);
        edit_and_commit(&world, &world.repo, "index.html", "theirs");
        assert_eq!(Outcome::of(world.program("git").current_dir(&lane).args([operation, "main"])).status, 1);
        assert_blocked(&world, "remove", &lane, "operation-in-progress");
        assert_blocked(&world, "reset", &lane, "operation-in-progress");

        let record = world.force("reset", &lane);
        assert_eq!(world.git(&lane, &["status"]), "On branch feat/fix\nnothing to commit, working tree clean");
        world.data(&["undo", &record]);
        assert_eq!(world.git(&lane, &["config", "branch.feat/fix.merge"]), "refs/heads/backup");
        world.git(&lane, &["add", "index.html"]);
        world.git(&lane, &["-c", "core.editor=true", operation, "--continue"]);
    }
}

#[test]
fn a_repository_inside_the_lane_blocks_and_comes_back_with_its_commits() {
    let world = World::new();
    edit_and_commit(&world, &world.repo, "tracked/file", "tracked");
    write(world.repo.join(".git/info/exclude"), "ignored/\n");
    let lane = world.add("fix");
    for (folder, verbs) in [("new/deep", 2), ("tracked", 2), ("ignored/deep", 1)] {
        let inner = lane.join(folder);
        write(inner.join("work"), "work");
        world.git(&inner, &["init", "--quiet"]);
        let commit = world.commit(&inner, "Inner");
        for verb in &["remove", "reset"][..verbs] {
            assert_blocked(&world, verb, &lane, "nested-repository");
            assert_eq!(world.git(&inner, &["log", "--format=%H"]), commit);
        }
        fs::remove_dir_all(inner.join(".git")).unwrap();
    }
}

#[test]
fn a_lock_blocks_and_comes_back() {
    let world = World::new();
    let lane = world.add("fix");
    world.git(&lane, &["worktree", "lock", "."]);
    assert_blocked(&world, "remove", &lane, "locked");
    assert_blocked(&world, "reset", &lane, "locked");
}

#[test]
fn warnings_name_what_stays_behind_and_stop_nothing() {
    let world = World::new();
    let lane = world.add("fix");
    assert_eq!(world.preflight("reset", &lane)["warnings"], json!(["no-remote"]));
    world.add_origin();
    world.git(&lane, &["push", "--quiet", "origin", "HEAD"]);
    write(lane.join("index.html"), "stashed");
    world.git(&lane, &["stash", "--quiet"]);
    let mut bystander = world.program("cat").current_dir(&lane).stdin(std::process::Stdio::piped()).spawn().unwrap();
    assert_eq!(
        world.preflight("reset", &lane)["warnings"],
        json!(["processes-inside", "stashes", "remote-branch-exists"])
    );
    assert_eq!(world.preflight("remove", &lane)["warnings"], json!(["processes-inside", "stashes"]));
    world.data(&["remove", "fix", "--yes"]);
    assert!(bystander.wait().unwrap().success());
    assert_eq!(world.git(&world.repo, &["show", "stash:index.html"]), "stashed");
}

#[test]
fn any_change_but_an_ignored_one_makes_a_fingerprint_stale() {
    let world = World::new();
    let lane = world.add("fix");
    let changes: [&dyn Fn(); 6] = [
        &|| write(lane.join("index.html"), "edit 1"),
        &|| write(lane.join("index.html"), "edit 2"),
        &|| write(lane.join("new"), ""),
        &|| set_mode(lane.join("new"), 0o755),
        &|| drop(world.git(&lane, &["add", "index.html"])),
        &|| drop(world.commit(&lane, "Commit")),
    ];
    let fingerprint = |verb| world.preflight(verb, &lane)["fingerprint"].as_str().unwrap().to_owned();
    for (change, verb) in changes.iter().zip(["reset", "remove"].iter().cycle()) {
        let shown = fingerprint(verb);
        change();
        world.json(&[verb, "fix", "--yes", "--force", "--expect", &shown]).error("ESTALE", 3);
    }
    let shown = fingerprint("remove");
    write(lane.join(".env"), "SECRET=1");
    world.data(&["remove", "fix", "--yes", "--force", "--expect", &shown]);
}

#[test]
fn a_refusal_shows_the_counts_and_leaves_the_stack_running() {
    let world = World::new();
    world.profile("", &[("boot", SERVE)]);
    let lane = world.add("fix");
    world.data(&["up", "fix"]);
    world.work_in(&lane);
    for verb in ["reset", "remove"] {
        assert_eq!(world.json(&[verb, "fix", "--force"]).error("ECONFIRM", 3)["details"]["untracked"], 1);
        assert!(world.ctl(&[verb, "fix", "--force"]).stderr.contains("new/notes.txt"));
        world.json(&[verb, "fix", "--yes"]).error("EUNPUSHED", 3);
    }
    assert_eq!(http_get(world.port("fix", "web"), "/"), "unstaged");
    assert!(world.records().is_empty());
}
