//! `adopt`: lanes on folders that the user already has.

use crate::support::*;

#[test]
fn an_adopted_lane_runs_and_is_forgotten_with_no_file_touched() {
    let world = World::new();
    world.profile("", &[("boot", SERVE)]);
    let files = || {
        let entries = walkdir::WalkDir::new(&world.repo).sort_by_file_name().into_iter().flatten();
        entries.map(|it| (it.metadata().unwrap().modified().unwrap(), it.into_path())).collect::<Vec<_>>()
    };
    let (before, lane) = (files(), world.data(&["adopt"]));
    assert_eq!([&lane["kind"], &lane["slug"], &lane["branch"]], ["adopted", "app", "main"]);
    world.data(&["up"]);
    world.data(&["list", "--git"]);
    world.data(&["forget"]);
    assert!(!is_listening(world.port_base + 1));
    assert_eq!(files(), before);
    assert_eq!(world.data(&["add", "--cwd", "."])["id"], 2, "ids are never reused");
}

#[test]
fn any_folder_can_be_adopted_once_by_whatever_path() {
    let world = World::new();
    write(world.home.join("plain/file"), "");
    std::os::unix::fs::symlink("plain", world.home.join("link")).unwrap();
    assert!(world.data(&["adopt", "../plain"])["branch"].is_null());
    world.json(&["adopt", "../link/"]).error("EEXISTS", 1);
    for path in ["absent", "index.html"] {
        assert_mentions(&world.json(&["adopt", path]).error("EIO", 1), "is not a folder");
    }
}
