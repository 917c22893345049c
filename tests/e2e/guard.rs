//! The three checks that no flag leads around.

use std::fs;
use std::os::unix::fs::symlink;

use crate::support::*;

fn assert_refused(world: &World, code: &str) {
    for verb in ["reset", "remove"] {
        world.json(&[verb, "1", "--yes", "--force"]).error(code, 3);
    }
}

#[test]
fn a_lane_that_became_a_link_to_outside_the_root_is_refused() {
    let world = World::new();
    let (lane, moved) = (world.add("fix"), world.home.join("moved"));
    fs::rename(&lane, &moved).unwrap();
    symlink(&moved, &lane).unwrap();
    write(moved.join("notes"), "mine");
    assert_refused(&world, "EOUTSIDEROOT");
    world.data(&["forget", "1"]);
    assert_eq!(read(moved.join("notes")), "mine");
}

#[test]
fn a_lane_that_became_a_link_to_another_lane_is_refused() {
    let world = World::new();
    let (lane, other) = (world.add("fix"), world.add("other"));
    fs::remove_dir_all(&lane).unwrap();
    symlink(&other, &lane).unwrap();
    write(other.join("notes"), "mine");
    assert_refused(&world, "ENOTWORKTREE");
    assert_eq!(read(other.join("notes")), "mine");
}

#[test]
fn a_lane_without_its_git_file_never_stands_for_the_repository_around_it() {
    let world = World::new();
    let lane = world.add("fix");
    world.git(&world.home, &["init", "--quiet"]);
    world.git(&world.home, &["add", ".gitconfig"]);
    fs::remove_file(lane.join(".git")).unwrap();
    assert_refused(&world, "ENOTWORKTREE");
    world.json(&["preflight", "reset", "1"]).error("ENOTWORKTREE", 3);
    assert_eq!(world.git(&world.home, &["ls-files"]), ".gitconfig");

    world.git(&lane, &["init", "--quiet"]);
    assert_refused(&world, "ENOTWORKTREE");
    assert_eq!(read(lane.join("index.html")), "hello\n");
}

#[test]
fn a_lane_whose_git_file_names_another_worktree_is_refused() {
    let world = World::new();
    let (lane, other) = (world.add("fix"), world.add("other"));
    fs::copy(other.join(".git"), lane.join(".git")).unwrap();
    assert_refused(&world, "ENOTWORKTREE");
}

#[test]
fn an_adopted_worktree_inside_the_root_is_refused() {
    let world = World::new();
    let own = world.root.join("app__own");
    world.git(&world.repo, &["worktree", "add", "--quiet", own.to_str().unwrap()]);
    world.data(&["adopt", own.to_str().unwrap()]);
    assert_refused(&world, "ENOTMANAGED");
    assert_eq!(world.preflight("remove", &own)["blocked"], serde_json::json!(["adopted"]));
}

#[test]
fn a_lane_that_holds_an_adopted_folder_is_refused() {
    let world = World::new();
    let inner = world.add("fix").join("inner");
    world.git(&world.repo, &["clone", "--quiet", ".", inner.to_str().unwrap()]);
    world.data(&["adopt", inner.to_str().unwrap()]);
    assert_refused(&world, "EBLOCKED");
}

#[test]
fn variables_that_point_git_at_the_source_are_ignored() {
    let world = World::new();
    let lane = world.add("fix");
    world.work_in(&lane);
    write(world.repo.join("index.html"), "the user's edit");
    let (source, before) = (world.snapshot(&world.repo), world.snapshot(&lane));
    for args in [&["reset", "1", "--yes", "--force"][..], &["undo"], &["remove", "1", "--yes", "--force"], &["undo"]] {
        let mut command = world.command(args);
        command.env("GIT_DIR", world.repo.join(".git")).env("GIT_WORK_TREE", &world.repo);
        Outcome::of(command.env("GIT_INDEX_FILE", world.repo.join(".git/index"))).succeeded();
    }
    assert_eq!((world.snapshot(&world.repo), world.snapshot(&lane)), (source, before));
}

#[test]
fn no_link_is_followed_out_of_a_lane_or_out_of_our_own_folders() {
    let world = World::new();
    let (lane, outside) = (world.add("fix"), world.home.join("outside"));
    write(outside.join("1/precious"), "mine");
    for name in ["link", "node_modules"] {
        symlink(&outside, lane.join(name)).unwrap();
    }
    world.round_trip("reset", &lane);
    let trash = world.root.join(".state/trash");
    symlink(&outside, &trash).unwrap();
    world.json(&["remove", "1", "--yes"]).error("EOUTSIDEROOT", 3);
    fs::remove_file(trash).unwrap();
    world.round_trip("remove", &lane);
    world.data(&["gc", "--all", "--yes"]);
    assert_eq!(read(outside.join("1/precious")), "mine");
}
