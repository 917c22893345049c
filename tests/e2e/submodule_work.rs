//! Reset, remove and undo in lanes that have submodules.

use std::path::PathBuf;

use crate::support::*;

/// A lane, and its submodule `vendor/lib`.
fn lane_with_submodule(world: &World) -> (PathBuf, PathBuf) {
    let library = world.home.join("lib");
    write(library.join("code"), "code");
    write(library.join(".gitignore"), "*.local\n");
    world.git(&library, &["init", "--quiet"]);
    world.commit(&library, "Library");
    world.git(&world.repo, &["submodule", "--quiet", "add", library.to_str().unwrap(), "vendor/lib"]);
    world.commit(&world.repo, "Add the library");
    let lane = world.add("fix");
    (lane.clone(), lane.join("vendor/lib"))
}

#[test]
fn commits_and_edits_in_a_submodule_block_and_come_back() {
    let world = World::new();
    let (lane, library) = lane_with_submodule(&world);
    assert_eq!(world.preflight("remove", &lane)["blocked"], serde_json::json!([]));
    world.work_in(&library);
    world.git(&library, &["tag", "only-here"]);
    write(library.join("settings.local"), "mine");
    let before = world.snapshot(&library);
    for verb in ["remove", "reset"] {
        assert_blocked(&world, verb, &lane, "submodule-commits");
        assert_eq!(world.snapshot(&library), before);
    }
    world.force("reset", &lane);
    assert_eq!(world.git(&lane, &["status", "--porcelain"]), "");
    assert_eq!([read(library.join("code")), read(library.join("settings.local"))], ["code", "mine"]);
}

#[test]
fn commits_in_a_submodule_that_is_no_longer_checked_out_still_block() {
    let world = World::new();
    let (lane, library) = lane_with_submodule(&world);
    let commit = world.commit(&library, "Work");
    world.git(&lane, &["submodule", "--quiet", "deinit", "--force", "--all"]);
    assert_blocked(&world, "remove", &lane, "submodule-commits");
    std::fs::remove_dir_all(&lane).unwrap();
    world.json(&["remove", "fix", "--yes"]).error("EBLOCKED", 3);
    world.data(&["remove", "fix", "--yes", "--force"]);
    world.data(&["undo"]);
    world.git(&lane, &["submodule", "--quiet", "update", "--init"]);
    world.git(&library, &["cat-file", "-e", &commit]);
}

#[test]
fn an_ignored_file_that_a_submodule_comes_to_track_is_saved() {
    let world = World::new();
    let (lane, library) = lane_with_submodule(&world);
    write(library.join("taken.local"), "mine");
    write(library.join("other.local"), "mine");
    let upstream = world.repo.join("vendor/lib");
    write(upstream.join("taken.local"), "theirs");
    world.git(&upstream, &["add", "--force", "taken.local"]);
    world.commit(&upstream, "Track it");
    world.commit(&world.repo, "Move the library");
    let before = world.snapshot(&lane);

    let record = world.force("reset", &lane);
    assert_eq!([read(library.join("taken.local")), read(library.join("other.local"))], ["theirs", "mine"]);
    world.data(&["undo", &record]);
    assert_eq!(world.snapshot(&lane), before);
}
