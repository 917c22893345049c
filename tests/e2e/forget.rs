//! `forget`: the lane's record goes, and no file.

use crate::support::*;

#[test]
fn a_managed_lane_is_forgotten_only_if_the_guard_refuses_it() {
    let world = World::new();
    let lane = world.add("a");
    assert_mentions(&world.json(&["forget", "a"]).error("EBLOCKED", 3)["hint"], "remove");
    std::fs::remove_file(lane.join(".git")).unwrap();
    world.data(&["forget", "a"]);
    assert_eq!(read(lane.join("index.html")), "hello\n");
}

#[test]
fn a_managed_lane_whose_folder_is_gone_is_forgotten_only_once_its_repository_is_gone_too() {
    let world = World::new();
    for name in ["a", "b"] {
        std::fs::remove_dir_all(world.add(name)).unwrap();
    }
    assert_mentions(&world.json(&["forget", "a"]).error("EBLOCKED", 3)["hint"], "ccamctl remove 1");
    world.data(&["remove", "1", "--yes"]);
    assert_eq!(world.data(&["add", "a"])["slug"], "a");
    std::fs::rename(&world.repo, world.home.join("elsewhere")).unwrap();
    world.data(&["forget", "b"]);
}
