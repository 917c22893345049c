//! `list`, `show` and `path`, and which lane a name means.

use crate::support::*;

#[test]
fn a_lane_is_named_by_id_slug_branch_or_path_or_by_standing_in_it() {
    let world = World::new();
    let lane = world.add("Fix login");
    write(lane.join("inner/deep/file"), "");
    let (outer, inner) = (lane.to_str().unwrap(), format!("{}/inner", lane.display()));
    for name in ["1", "fix-login", "feat/fix-login", outer, "../lanes/app__fix-login/inner"] {
        assert_eq!(world.ctl(&["path", name]).succeeded(), outer);
    }
    world.data(&["adopt", &inner]);
    assert_eq!(Outcome::of(world.command(&["path"]).current_dir(lane.join("inner/deep"))).succeeded(), inner);
    assert_eq!(Outcome::of(world.command(&["path"]).current_dir(&lane)).succeeded(), outer);
    world.json(&["path"]).error("ENOLANE", 1);
    let typo = Outcome::of(world.command(&["--json", "path", "fix-logn"]).current_dir(&lane)).error("ENOLANE", 1);
    assert_mentions(&typo["hint"], "did you mean fix-login?");
}

#[test]
fn a_name_that_fits_several_lanes_lists_them() {
    let world = World::new();
    world.git(&world.home, &["clone", "--quiet", "app", "other"]);
    world.add("a");
    world.data(&["add", "a", "--repo", "../other"]);
    assert_eq!(world.json(&["show", "a"]).error("EAMBIGUOUS", 1)["details"]["lanes"][1]["id"], 2);
    let said = world.ctl(&["show", "a"]).stderr;
    assert!(said.contains("app__a") && said.contains("other__a"), "{said}");
}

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
