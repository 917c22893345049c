//! `list`.

use crate::support::*;

#[test]
fn git_counts_are_given_for_each_lane_that_has_a_folder() {
    let world = World::new();
    let lane = world.add("a");
    std::fs::remove_dir_all(world.add("b")).unwrap();
    write(lane.join("work"), "");
    world.commit(&lane, "Work");
    ["index.html", "new/1", "new/2"].iter().for_each(|file| write(lane.join(file), "x"));
    let list = world.data(&["list", "--git"]);
    assert_eq!([&list[0]["dirty"], &list[0]["untracked"], &list[0]["unpushed"]], [1, 2, 1]);
    assert_eq!(list[1]["status"], "missing");
}

#[test]
fn counting_never_gets_in_the_way_of_a_commit() {
    let world = World::new();
    let lane = world.add("a");
    std::thread::scope(|scope| {
        let commits = scope.spawn(|| {
            for n in 0..30 {
                write(lane.join("index.html"), n.to_string());
                world.commit(&lane, "Work");
            }
        });
        while !commits.is_finished() {
            let listed = world.data(&["list", "--git"]);
            assert!(listed[0]["dirty"].is_u64(), "{listed}");
        }
    });
}
