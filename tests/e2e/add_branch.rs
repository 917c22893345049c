//! `add --branch`, and what `add` says when it may not start from the commits that were meant.

use std::time::{Duration, SystemTime};

use crate::support::*;

/// Someone else pushes a commit to this branch of origin's.
fn push(world: &World, branch: &str) -> String {
    let clone = world.home.join("colleague");
    if !clone.exists() {
        world.git(&world.home, &["clone", "--quiet", "origin.git", "colleague"]);
    }
    write(clone.join("theirs"), world.git(&clone, &["rev-parse", "HEAD"]));
    let tip = world.commit(&clone, "Theirs");
    world.git(&clone, &["push", "--quiet", "origin", &format!("HEAD:refs/heads/{branch}")]);
    tip
}

#[test]
fn a_branch_of_origins_is_tracked_and_never_deleted() {
    let world = World::new();
    world.add_origin();
    let tip = push(&world, "alice/fix");
    assert_mentions(&world.json(&["add", "--branch", "alice/fix"]).error("EBADBASE", 1)["hint"], "--fetch");
    let lane = world.data(&["add", "--branch", "alice/fix", "--fetch"]);
    assert_eq!([&lane["slug"], &lane["branch"], &lane["base_branch"]], ["alice-fix", "alice/fix", "main"]);
    assert_eq!(lane["head"], tip);
    world.json(&["add", "--branch", "origin/alice/fix"]).error("EBRANCHBUSY", 1);
    assert_mentions(&world.json(&["reset", "1", "--yes"]).error("EBLOCKED", 3)["hint"], "borrowed-branch");
    world.data(&["remove", "1", "--yes"]);
    world.data(&["undo"]);
    world.data(&["reset", "1", "--yes", "--title", "Next"]);
    assert_eq!(world.git(&world.repo, &["rev-parse", "alice/fix", "alice/fix@{upstream}"]), format!("{tip}\n{tip}"));
}

#[test]
fn a_local_branch_is_used_as_it_is_with_a_warning_if_origin_is_ahead() {
    let world = World::new();
    world.add_origin();
    world.git(&world.repo, &["branch", "feat/wip"]);
    push(&world, "feat/wip");
    let before = world.git_lists();
    let lane = world.data(&["add", "--branch", "feat/wip", "--fetch"]);
    assert_eq!([&lane["slug"], &lane["head"]], ["wip", &world.git(&world.repo, &["rev-parse", "main"])]);
    assert_mentions(&lane["notices"], "feat/wip lacks 1 commit of origin/feat/wip");
    world.data(&["remove", "wip", "--yes"]);
    for name in ["", "HEAD", "main~1", "feat/*", "-b", "feat"] {
        world.json(&["add", &format!("--branch={name}")]).error("EBADBASE", 1);
    }
    assert_eq!((world.git_lists(), world.data(&["list"])), (before, serde_json::json!([])));
}

#[test]
fn a_crash_leaves_a_branch_of_origins_tracked_and_the_users() {
    for step in ["add:registered", "add:filled", "add:populated"] {
        let world = World::new();
        world.add_origin();
        let tip = push(&world, "fix");
        assert_eq!(world.killed_at(step, &["add", "--branch", "fix", "--fetch"]), None);
        assert_eq!(world.data(&["show", "fix"])["status"], "idle");
        world.data(&["remove", "fix", "--yes"]);
        assert_eq!(world.git(&world.repo, &["rev-parse", "fix", "fix@{upstream}"]), format!("{tip}\n{tip}"), "{step}");
    }
}

#[test]
fn a_failed_checkout_of_origins_branch_leaves_no_local_one() {
    let world = World::new();
    world.add_origin();
    push(&world, "fix");
    write(world.repo.join(".git/info/attributes"), "theirs filter=broken\n");
    world.git(&world.repo, &["config", "filter.broken.smudge", "false"]);
    world.git(&world.repo, &["config", "filter.broken.required", "true"]);
    let before = world.git_lists();
    world.json(&["add", "--branch", "fix", "--fetch"]).error("EGIT", 1);
    assert_eq!(world.git_lists(), before);
}

#[test]
fn a_new_branch_that_could_be_taken_for_an_existing_one_is_pointed_out() {
    let world = World::new();
    world.add_origin();
    for branch in ["feat/cart", "feat/next", "alice/fix"] {
        push(&world, branch);
    }
    assert_mentions(&world.data(&["add", "Cart", "--fetch"])["notices"], "add --branch feat/cart");
    assert_mentions(&world.data(&["add", "alice/fix", "--dry-run"])["notices"], "--branch alice/fix");
    assert_mentions(&world.data(&["reset", "cart", "-y", "--title", "Next"])["notices"], "add --branch feat/next");
    assert_eq!(world.data(&["add", "car", "--dry-run"])["notices"], serde_json::json!([]));
}

#[test]
fn a_base_that_was_fetched_long_ago_is_pointed_out_until_anyone_fetches_it() {
    let world = World::new();
    world.add_origin();
    push(&world, "other");
    let lane = world.add("a");
    let let_days_pass = || {
        let then = SystemTime::now() - Duration::from_secs(3 * 86_400);
        let all = [world.repo.join(".git"), world.root.join(".state/fetched")].map(walkdir::WalkDir::new);
        for entry in all.into_iter().flatten().flatten().filter(|entry| entry.file_type().is_file()) {
            let _ = std::fs::File::open(entry.path()).and_then(|file| file.set_modified(then));
        }
    };
    let note = "origin/main was last fetched 3 days ago";
    let is_said = || world.data(&["add", "b", "--dry-run"])["notices"].to_string().contains(note);
    assert!(!is_said());
    let_days_pass();
    assert_mentions(&world.data(&["add", "c"])["notices"], note);
    world.git(&world.repo, &["fetch", "--quiet", "origin", "other"]);
    assert!(is_said());
    world.git(&lane, &["fetch", "--quiet"]);
    assert!(!is_said());
    for fetching in [&["add", "d", "--fetch"], &["reset", "a", "--yes"]] {
        let_days_pass();
        assert!(is_said());
        world.data(fetching);
        assert!(!is_said());
    }
}
