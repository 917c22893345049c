//! `repair`, after a repository or the root has moved, or a lane's folder was deleted.

use std::fs;

use serde_json::json;

use crate::support::*;

#[test]
fn lanes_and_records_follow_their_repository_and_their_root() {
    for (moves_repository, moves_root) in [(true, false), (false, true), (true, true)] {
        let mut world = World::new();
        world.profile("", &[("bootstrap", "touch ~/bootstrapped")]);
        world.data(&["trust"]);
        let [kept, removed] = ["kept", "removed"].map(|name| world.add(name));
        [&kept, &removed].iter().for_each(|lane| world.work_in(lane));
        let before = [&kept, &removed].map(|lane| world.snapshot(lane));
        world.force("remove", &removed);
        world.data(&["gc"]);
        fs::remove_file(world.home.join("bootstrapped")).unwrap();
        for (moves, place) in [(moves_repository, &mut world.repo), (moves_root, &mut world.root)] {
            if moves {
                let new = place.with_extension("moved");
                fs::rename(std::mem::replace(place, new.clone()), new).unwrap();
            }
        }
        if !moves_root {
            assert_mentions(
                &world.json(&["reset", "kept", "--yes"]).error("ENOTWORKTREE", 3)["hint"],
                "ccamctl repair",
            );
        }
        assert_mentions(&world.data(&["repair"])["notices"], "lane 1 (kept)");
        assert_eq!(world.data(&["repair"])["notices"], json!([]));
        world.data(&["undo", "removed"]);
        let path = |name| std::path::PathBuf::from(world.ctl(&["path", name]).succeeded());
        assert_eq!(["kept", "removed"].map(|name| world.snapshot(&path(name))), before);
        assert!(world.home.join("bootstrapped").exists() && path("removed").starts_with(&world.root));
        world.round_trip("remove", &path("kept"));
    }
}

#[test]
fn a_deleted_folder_comes_back_with_its_commits_and_what_was_staged() {
    for is_pruned in [false, true] {
        let world = World::new();
        let lane = world.add("fix");
        world.work_in(&lane);
        fs::remove_dir_all(&lane).unwrap();
        if is_pruned {
            world.git(&world.repo, &["worktree", "prune"]);
        }
        assert_mentions(&world.json(&["env", "fix"]).error("ENOTREADY", 1)["hint"], "ccamctl repair");
        world.data(&["repair", "fix"]);
        let files = ["committed.txt", "index.html"].map(|name| read(lane.join(name)));
        assert_eq!(files, ["committed", if is_pruned { "hello\n" } else { "staged" }]);
        world.round_trip("reset", &lane);
    }
}

#[test]
fn another_repository_is_not_taken_for_the_one_that_moved() {
    let (world, other) = (World::new(), World::new());
    let pointer = world.add("fix").join(".git");
    let before = read(&pointer);
    fs::rename(&world.repo, world.home.join("moved")).unwrap();
    world.json(&["repair", "--repo", other.repo.to_str().unwrap()]).error("ENOTWORKTREE", 3);
    assert_eq!(read(pointer), before);
}
