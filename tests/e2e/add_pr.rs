//! `add --pr`, and opening again a branch that `add` copied from a remote.

use crate::support::*;

#[test]
fn a_request_is_opened_by_its_ref_and_runs_nothing_until_it_is_trusted() {
    let world = World::with_tests(SUITE);
    world.add_origin();
    let colleague = world.colleague();
    for (number, name) in [("7", "refs/pull/7/head"), ("8", "refs/merge-requests/8/head")] {
        let push = || world.git(&colleague, &["push", "--quiet", "origin", &format!("HEAD:{name}")]);
        let first = world.change(&colleague, "theirs", number);
        push();
        let added = world.data(&["add", "--pr", number]);
        let (slug, lane) = (format!("pr-{number}"), std::path::Path::new(added["cwd"].as_str().unwrap()));
        assert_eq!([&added["head"], &added["slug"]], [&first, &slug]);
        world.json(&["test", &slug]).error("EUNTRUSTED", 3);
        world.git(&world.repo, &["fetch", "--quiet", "--prune"]);
        assert_eq!(world.row(&slug)["work"], "pushed");

        let second = world.change(&colleague, "theirs", "second");
        push();
        world.git(lane, &["pull", "--quiet"]);
        assert_eq!(world.tip(lane, "HEAD"), second);
        world.data(&["trust", &slug]);
        world.force("remove", lane);

        let third = world.change(&colleague, "theirs", "third");
        push();
        assert_eq!(world.data(&["add", "--pr", number])["head"], third);
        world.json(&["test", &slug]).error("EUNTRUSTED", 3);
    }
    world.json(&["add", "--pr", "9"]).error("EBADBASE", 1);
}

#[test]
fn only_a_copy_of_ours_that_is_only_behind_is_fast_forwarded() {
    let world = World::new();
    world.add_origin();
    let colleague = world.colleague();
    let push =
        || world.git(&colleague, &["push", "--quiet", "origin", "HEAD:refs/heads/ours", "HEAD:refs/heads/users"]);
    let first = world.change(&colleague, "file", "1");
    push();
    let reopen = |branch: &str| {
        let added = world.data(&["add", "--branch", branch, "--fetch"]);
        world.data(&["remove", branch, "--yes"]);
        added["head"].as_str().unwrap().to_owned()
    };
    assert_eq!(reopen("ours"), first);
    world.git(&world.repo, &["branch", "users", "origin/users"]);
    let second = world.change(&colleague, "file", "2");
    push();
    assert_eq!([reopen("ours"), reopen("users")], [second, first]);

    world.sh(&world.repo, "git switch -q ours; git commit -qm Mine --allow-empty; git switch -q main");
    world.change(&colleague, "file", "3");
    push();
    let mine = world.tip(&world.repo, "ours");
    assert_eq!(world.data(&["add", "--branch", "ours", "--fetch"])["head"], mine);
}
