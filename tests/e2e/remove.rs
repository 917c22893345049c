//! `remove`: the worktree, the branch and the lane go, and nothing else does.

use std::fs;

use serde_json::json;

use crate::support::*;

#[test]
fn a_lane_full_of_work_is_refused_then_forced_and_comes_back_after_git_gc() {
    let world = World::new();
    world.add_origin();
    let lists = world.git_lists();
    let lane = world.add("Fix login");
    world.work_in(&lane);
    let (before, shown) = (world.snapshot(&lane), world.data(&["show", "1"]));
    assert_eq!(counts(&world.json(&["remove", "1", "--yes"]).error("EUNPUSHED", 3)["details"]), [1, 1, 1, 1]);

    assert!(world.ctl(&["remove", "1", "--yes", "--force"]).succeeded().ends_with("ccamctl undo u1"));
    assert!(!lane.exists() && world.git_lists() == lists && world.data(&["list"]) == json!([]));
    world.prune();
    let objects = world.git(&world.repo, &["cat-file", "--batch-all-objects", "--batch"]);
    assert!(!objects.contains("SECRET"));

    world.ctl(&["undo"]).succeeded();
    assert_eq!((world.snapshot(&lane), world.data(&["show", "1"])), (before, shown));
}

#[test]
fn only_ignored_caches_are_left_out_of_the_record() {
    let world = World::new();
    write(world.repo.join(".git/info/exclude"), "target\nbuild\n.venv\n");
    let lane = world.add("fix");
    let caches = ["node_modules/a", "build/__pycache__/b", "target/CACHEDIR.TAG", ".venv/lib/c"];
    let work = ["build/report", ".venv/src/editable/code", ".next/not-ignored"];
    caches.iter().chain(&work).for_each(|name| write(lane.join(name), "content"));
    assert_eq!(counts(&world.preflight("remove", &lane)), [0, 1, 0, 2]);
    world.force("remove", &lane);
    eventually("the trash is empty", || world.root.join(".state/trash").read_dir().unwrap().count() == 0);
    world.data(&["undo"]);
    assert!(work.iter().all(|name| lane.join(name).exists()) && !caches.iter().any(|name| lane.join(name).exists()));
}

#[test]
fn a_package_that_was_cloned_into_node_modules_is_work() {
    let world = World::new();
    let lane = world.add("fix");
    let forks = ["node_modules/fork", "node_modules/@scope/fork"].map(|name| lane.join(name));
    for fork in &forks {
        write(fork.join("patch"), "content");
        world.git(fork, &["init", "--quiet"]);
        world.commit(fork, "Patch");
    }
    assert_eq!(world.preflight("remove", &lane)["blocked"], serde_json::json!(["nested-repository"]));
    world.force("remove", &lane);
    world.data(&["undo"]);
    for fork in &forks {
        assert_eq!(world.git(fork, &["log", "--format=%s"]), "Patch");
        assert_eq!(read(fork.join("patch")), "content");
    }
}

#[test]
fn a_worktree_on_an_unmounted_disk_stays_registered() {
    let world = World::new();
    world.git(&world.repo, &["worktree", "add", "--quiet", "../disk/other"]);
    fs::rename(world.home.join("disk"), world.home.join("unmounted")).unwrap();
    let lists = world.git_lists();
    let lane = world.add("fix");
    world.round_trip("reset", &lane);
    world.force("remove", &lane);
    world.data(&["undo"]);
    fs::remove_dir_all(&lane).unwrap();
    world.data(&["remove", "fix", "--yes"]);
    assert_eq!(world.git_lists(), lists);
}

#[test]
fn saving_needs_no_hook_identity_or_signing_key() {
    let world = World::new();
    let lane = world.add("fix");
    world.work_in(&lane);
    write(world.home.join(".gitconfig"), "[user]\nuseConfigOnly\n[commit]\ngpgSign\n[gpg]\nprogram = false\n");
    write_script(world.repo.join(".git/hooks/pre-commit"), "exit 1");
    world.round_trip("remove", &lane);
    world.round_trip("reset", &lane);
}

#[test]
fn a_missing_lane_cannot_be_reset_and_its_commits_and_index_outlive_remove() {
    for is_pruned in [false, true] {
        let world = World::new();
        let lists = world.git_lists();
        let lane = world.add("fix");
        world.work_in(&lane);
        fs::remove_dir_all(&lane).unwrap();
        if is_pruned {
            world.git(&world.repo, &["worktree", "prune"]);
        }
        assert_eq!(world.data(&["list", "--git"])[0]["status"], "missing");
        world.json(&["reset", "fix", "--yes", "--force"]).error("EBLOCKED", 3);
        world.json(&["remove", "fix", "--yes"]).error("EUNPUSHED", 3);
        world.data(&["remove", "fix", "--yes", "--force"]);
        assert_eq!(world.git_lists(), lists);
        world.prune();
        world.data(&["undo"]);
        assert_eq!(read(lane.join("committed.txt")), "committed");
        assert_eq!(world.git(&lane, &["show", ":index.html"]), if is_pruned { "hello" } else { "staged" });
    }
}

#[test]
fn what_is_written_while_a_lane_is_saved_is_in_the_record() {
    for verb in ["remove", "reset"] {
        let world = World::new();
        let lane = world.add("fix");
        write(lane.join("notes"), "first draft");
        write(lane.join("vanishes"), "");
        let pause = world.pause_at("save:written");
        let client = world.background(&[verb, "fix", "--yes"]);
        pause.await_arrival();
        let editor = "echo late >index.html; echo late >draft; mv draft notes; echo late >new; rm vanishes";
        Outcome::of(world.program("sh").args(["-c", editor]).current_dir(&lane)).succeeded();
        drop(pause);
        client.finish().succeeded();
        world.data(&["undo"]);
        assert_eq!(["index.html", "notes", "new"].map(|name| read(lane.join(name))), ["late\n"; 3], "{verb}");
    }
}

/// Runs its other arguments on a terminal, at which its first has been typed.
const ON_A_TERMINAL: &str = "
import contextlib, os, pty, sys
pid, terminal = pty.fork()
if pid == 0:
    os.execvp(sys.argv[2], sys.argv[2:])
os.write(terminal, sys.argv[1].encode())
with contextlib.suppress(OSError):
    while shown := os.read(terminal, 4096):
        os.write(1, shown)
sys.exit(os.WEXITSTATUS(os.waitpid(pid, 0)[1]))";

#[test]
fn a_person_is_shown_the_counts_and_only_a_clear_yes_removes() {
    let world = World::new();
    let lane = world.add("fix");
    write(lane.join("notes.txt"), "mine");
    for (typed, status) in [("\n", 3), ("yep\n", 3), ("\x04", 3), ("Y\n", 0)] {
        let asked =
            Outcome::of(world.program("python3").args(["-c", ON_A_TERMINAL, typed, "ccamctl", "remove", "fix"]));
        assert!(asked.stdout.contains("notes.txt") && asked.stdout.contains("[y/N]"), "{asked:?}");
        assert_eq!((asked.status, lane.exists()), (status, status != 0), "{typed:?}");
    }
}
