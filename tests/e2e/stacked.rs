//! Lanes on other lanes, `set --base`, and a base that has been deleted.

use serde_json::json;

use crate::support::*;

/// `above` changes the line that `below` wrote.
fn stack() -> (World, [std::path::PathBuf; 2]) {
    let world = World::new();
    world.add_origin();
    let below = world.lane_with("below", "api", "1\n");
    world.git(&below, &["push", "--quiet", "origin", "HEAD~:refs/heads/feat/below"]);
    let above = world.stack_on("below", "above");
    assert_eq!(world.tip(&above, "HEAD"), world.tip(&below, "HEAD"));
    world.change(&above, "api", "2\n");
    (world, [below, above])
}

fn subjects(world: &World, lane: &std::path::Path) -> String {
    world.git(lane, &["log", "--format=%s"]).replace('\n', ", ")
}

#[test]
fn sync_puts_a_parent_before_its_child_even_after_the_parent_was_rewritten() {
    let (world, [below, above]) = stack();
    world.sh(&below, "touch more; git add more; git commit -q --amend -m Amended");
    world.sh(&world.repo, "touch other; git add .; git commit -qm Other; git push -q origin main");
    assert_eq!(world.row("above")["work"], "ready");
    assert_eq!(results(&world.data(&["sync", "above", "below"])), ["below synced", "above synced"]);
    assert_eq!(subjects(&world, &above), "Change api, Amended, Other, First");
}

#[test]
fn the_child_of_a_merged_lane_takes_over_its_base_and_undo_stacks_it_again() {
    let (world, [_, above]) = stack();
    world.data(&["merge", "below", "--yes", "--squash", "--commit", "Squashed"]);
    let place = || json!(["base_branch", "stacked_on", "work"].map(|field| world.row("above")[field].clone()));
    assert_eq!(place(), json!(["main", null, "ready"]));
    world.data(&["undo", "--yes"]);
    assert_eq!(place(), json!(["feat/below", 1, "ready"]));

    world.data(&["merge", "below", "--yes", "--squash", "--commit", "Squashed"]);
    world.data(&["sync", "above"]);
    assert_eq!(subjects(&world, &above), "Change api, Squashed, First");
}

#[test]
fn the_child_of_a_lane_that_is_removed_or_reset_unmerged_keeps_its_commits() {
    for verb in ["remove", "reset"] {
        let (world, [below, _]) = stack();
        world.force(verb, &below);
        world.change(&world.repo, "other", "");
        world.data(&["merge", "above", "--yes"]);
        assert_eq!(world.history(), ["Change api", "Change api", "Change other", "First"]);
    }
}

#[test]
fn a_child_alone_goes_into_its_parent() {
    let (world, [below, _]) = stack();
    world.data(&["merge", "above", "--yes"]);
    assert_eq!((read(below.join("api")), world.history().len()), ("2\n".into(), 1));
}

#[test]
fn set_base_moves_only_the_lanes_own_commits() {
    let world = World::new();
    world.git(&world.repo, &["branch", "release"]);
    world.change(&world.repo, "unreleased", "");
    let lane = world.lane_with("fix", "fix", "");
    world.stack_on("fix", "above");
    world.json(&["set", "fix", "--base", "nowhere"]).error("EBADBASE", 1);
    world.json(&["set", "fix", "--base", "above"]).error("EBADBASE", 1);
    world.json(&["set", "fix", "--base", "feat/fix"]).error("EBADBASE", 1);
    assert_eq!(world.data(&["set", "fix", "--base", "release"])["base_branch"], "release");
    world.data(&["sync", "fix"]);
    assert_eq!(subjects(&world, &lane), "Change fix, First");
}

#[test]
fn the_next_task_never_starts_on_a_base_that_was_merged_and_deleted() {
    for local_branch in ["true", "git branch -qD topic"] {
        let world = World::new();
        world.add_origin();
        world.sh(
            &world.repo,
            "git switch -qc topic; touch t; git add t; git commit -qm Topic
            git push -q origin topic; git switch -q main",
        );
        let lane = world.stack_on("topic", "a");
        let colleague = world.colleague();
        world.sh(
            &colleague,
            "git merge -q --squash origin/topic; git commit -qm Squashed; git push -q origin main :topic",
        );
        world.sh(&world.repo, local_branch);

        world.change(&lane, "a", "");
        assert_mentions(&world.json(&["merge", "a", "--yes"]).error("EBADBASE", 1)["message"], "deleted");
        let reset = world.data(&["reset", "a", "--yes", "--force"]);
        assert_eq!((reset["base_branch"].as_str(), subjects(&world, &lane)), (Some("main"), "Squashed, First".into()));
        world.data(&["undo"]);
        world.data(&["sync", "a"]);
        assert_eq!(subjects(&world, &lane), "Change a, Squashed, First");
    }
}

#[test]
fn the_hint_for_a_conflict_leaves_the_former_base_behind_too() {
    let world = World::new();
    world.git(&world.repo, &["branch", "release"]);
    world.change(&world.repo, "unreleased", "");
    let lane = world.lane_with("fix", "fix", "");
    world.data(&["set", "fix", "--base", "release"]);
    world.sh(&world.repo, "git switch -q release; echo theirs >clash; git add .; git commit -qm Theirs");
    write(lane.join("clash"), "ours");
    let hint = world.json(&["sync", "fix"]).error("ECONFLICT", 1)["hint"].to_string();
    world.commit(&lane, "Ours");
    world.sh(&lane, &format!("{} -X theirs", hint.split('`').nth(1).unwrap()));
    assert_eq!(subjects(&world, &lane), "Ours, Change fix, Theirs, First");
}
