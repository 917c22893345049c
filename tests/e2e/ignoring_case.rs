//! On a disk that ignores case, as a Mac's does.

use crate::support::*;

#[test]
fn a_branch_that_differs_only_in_case_is_left_alone() {
    for is_packed in [false, true] {
        let Some(world) = World::ignoring_case() else { return };
        world.git(&world.repo, &["switch", "--quiet", "--create", "feat/ABC-123"]);
        let tip = world.commit(&world.repo, "Mine");
        if is_packed {
            world.git(&world.repo, &["pack-refs", "--all"]);
        }
        assert_eq!(world.data(&["add", "ABC-123"])["branch"], "feat/abc-123-2");
        world.data(&["remove", "1", "--yes"]);
        assert_eq!(world.git(&world.repo, &["rev-parse", "HEAD"]), tip);
    }
}

#[test]
fn a_branch_in_a_folder_of_another_spelling_is_counted_and_reset() {
    let Some(world) = World::ignoring_case() else { return };
    world.git(&world.repo, &["branch", "Feat/old"]);
    let lane = world.add("fix");
    write(lane.join("work"), "");
    world.commit(&lane, "Work");
    assert_eq!(counts(&world.preflight("reset", &lane)), [0, 0, 1, 0]);
    let (before, record) = (world.snapshot(&lane), world.force("reset", &lane));
    assert!(!lane.join("work").exists());
    world.data(&["undo", &record]);
    assert_eq!(world.snapshot(&lane), before);
}

#[test]
fn an_ignored_file_is_saved_before_its_namesake_arrives() {
    let Some(world) = World::ignoring_case() else { return };
    write(world.repo.join(".git/info/exclude"), "notes.md\n");
    let lane = world.add("fix");
    write(lane.join("notes.md"), "mine");
    write(world.repo.join("NOTES.md"), "theirs");
    world.git(&world.repo, &["add", "--force", "NOTES.md"]);
    world.commit(&world.repo, "Notes");
    assert_eq!(counts(&world.preflight("reset", &lane)), [0, 0, 0, 1]);
    world.round_trip("reset", &lane);
}

#[test]
fn two_spellings_of_one_folder_hold_no_untracked_file() {
    let Some(world) = World::ignoring_case() else { return };
    let blob = world.git(&world.repo, &["rev-parse", "HEAD:index.html"]);
    for path in ["Docs/one", "docs/two", "docs/deep/three"] {
        world.git(
            &world.repo,
            &["-c", "core.ignorecase=false", "update-index", "--add", "--cacheinfo", "100644", &blob, path],
        );
    }
    world.git(&world.repo, &["commit", "--quiet", "--message", "Docs"]);
    let lane = world.add("fix");
    assert_eq!(counts(&world.preflight("reset", &lane)), [0; 4]);
    write(lane.join("docs/two"), "edited");
    assert_eq!(counts(&world.preflight("reset", &lane)), [1, 0, 0, 0]);
    world.round_trip("reset", &lane);
    world.round_trip("remove", &lane);
}
