//! A full disk, a database that cannot be used, and folders that cannot be written.

use std::fs;

use crate::support::*;

#[test]
fn read_only_folders_stop_neither_reset_nor_remove_nor_undo() {
    if nix::unistd::geteuid().is_root() && !is_inside_namespace(&["--map-user=1000", "--map-group=1000"]) {
        return;
    }
    let world = World::new();
    write(world.repo.join("tracked/file"), "old");
    world.commit(&world.repo, "Old");
    let lane = world.add("fix");
    write(world.repo.join("tracked/file"), "new");
    world.commit(&world.repo, "New");
    for name in ["untracked/deep/file", "node_modules/module/file"] {
        write(lane.join(name), "content");
    }
    for folder in ["tracked", "untracked/deep", "untracked", "node_modules/module"] {
        set_mode(lane.join(folder), 0o555);
    }
    assert!(fs::write(lane.join("tracked/other"), "").is_err());
    let before = world.snapshot(&lane);
    world.force("reset", &lane);
    assert!(read(lane.join("tracked/file")) == "new" && !lane.join("untracked").exists());
    world.data(&["undo"]);
    assert_eq!(world.snapshot(&lane), before);

    world.force("remove", &lane);
    world.data(&["undo"]);
    assert_eq!(read(lane.join("untracked/deep/file")), "content");
    set_mode(lane.join("untracked"), 0o000);
    world.json(&["remove", "fix", "--yes"]).error("EIO", 1);
    set_mode(lane.join("untracked"), 0o555);
    world.force("remove", &lane);
    assert_eq!(world.data(&["gc", "--all", "--yes"])["notices"], serde_json::json!([]));
    assert_eq!(world.root.join(".state/trash").read_dir().unwrap().count(), 0);
}

#[test]
#[cfg(target_os = "linux")]
fn a_disk_that_fills_while_saving_discards_nothing() {
    if !is_inside_namespace(&["--map-root-user", "--mount"]) {
        return;
    }
    let world = World::new();
    fs::create_dir(&world.root).unwrap();
    Outcome::of(world.program("mount").args(["-t", "tmpfs", "-o", "size=4m", "tmpfs"]).arg(&world.root)).succeeded();
    world.profile("", &[("boot", SERVE)]);
    let (lane, _) = (world.add("fix"), world.add("other"));
    world.data(&["up", "other"]);
    world.work_in(&lane);
    // A file with two names is copied, not linked.
    write(lane.join("big"), vec![b'x'; 1 << 20]);
    fs::hard_link(lane.join("big"), lane.join("same")).unwrap();
    let (before, filler) = (world.snapshot(&lane), world.root.join("filler"));
    for room in [512 << 10, 16 << 10, 0] {
        assert!(fs::write(&filler, vec![0; 4 << 20]).is_err());
        let full = fs::File::options().write(true).open(&filler).unwrap();
        full.set_len(full.metadata().unwrap().len() - room).unwrap();
        for verb in ["reset", "remove"] {
            world.json(&[verb, "fix", "--yes", "--force"]).error("ENOSPACE", 1);
            assert!(world.snapshot(&lane) == before && world.records().is_empty());
        }
    }
    assert_eq!(http_get(world.port("other", "web"), "/"), "hello\n");
    fs::remove_file(filler).unwrap();
    fs::remove_file(lane.join("same")).unwrap();
    world.round_trip("remove", &lane);
    world.ctl(&["down", "--all"]).succeeded();
    world.ctl(&["daemon", "stop"]).succeeded();
    Outcome::of(world.program("umount").arg("--lazy").arg(&world.root)).succeeded();
}

#[test]
#[cfg(target_os = "linux")]
fn an_add_that_cannot_fit_leaves_nothing_behind_and_works_once_there_is_room() {
    if !is_inside_namespace(&["--map-root-user", "--mount"]) {
        return;
    }
    let world = World::new();
    fs::create_dir(&world.root).unwrap();
    let mount =
        |options| Outcome::of(world.program("mount").args(["-t", "tmpfs", "-o", options, "tmpfs"]).arg(&world.root));
    mount("size=4m").succeeded();
    write(world.repo.join("big"), vec![b'x'; 8 << 20]);
    world.commit(&world.repo, "Big");
    let before = world.git_lists();
    world.json(&["add", "fix"]).error("ENOSPACE", 1);
    assert_eq!((world.git_lists(), world.data(&["list"])), (before, serde_json::json!([])));
    assert!(!world.root.join("app__fix").exists());
    mount("remount,size=1g").succeeded();
    assert_eq!(world.add("fix").join("big").metadata().unwrap().len(), 8 << 20);
    world.ctl(&["daemon", "stop"]).succeeded();
    Outcome::of(world.program("umount").arg("--lazy").arg(&world.root)).succeeded();
}

#[test]
fn a_damaged_or_newer_database_is_named_and_nothing_is_touched() {
    let world = World::new();
    world.profile("", &[("boot", SERVE)]);
    let lane = world.add("fix");
    world.data(&["up", "fix"]);
    world.work_in(&lane);
    let (before, port, database) =
        (world.snapshot(&lane), world.port("fix", "web"), world.root.join(".state/lanes.db"));
    world.ctl(&["daemon", "stop"]).succeeded();
    rusqlite::Connection::open(&database).unwrap().pragma_update(None, "journal_mode", "delete").unwrap();
    let sound = fs::read(&database).unwrap();
    rusqlite::Connection::open(&database).unwrap().pragma_update(None, "user_version", 999).unwrap();
    let newer = fs::read(&database).unwrap();
    let scribbled = [&sound[..4096], &vec![0xAB; sound.len() - 4096]].concat();

    for (content, complaint) in
        [(&newer[..], "newer version"), (&scribbled, "damaged"), (&sound[..6000], "damaged"), (&[b'x'; 999], "damaged")]
    {
        write(&database, content);
        let refused = world.ctl(&["remove", "fix", "--yes", "--force"]);
        // So that the stack can be stopped, whatever is asserted.
        let left = fs::read(&database).unwrap();
        write(&database, &sound);
        assert!(refused.status == 4 && refused.stderr.contains(complaint) && left == content, "{refused:?}");
    }
    assert_eq!((world.snapshot(&lane), http_get(port, "/")), (before, "unstaged".into()));
}

#[test]
fn a_new_database_leaves_the_records_and_trash_of_the_old_one_alone() {
    let world = World::new();
    let lane = world.add("fix");
    write(lane.join("notes"), "old");
    world.force("remove", &lane);
    world.ctl(&["daemon", "stop"]).succeeded();
    for ending in ["", "-wal", "-shm"] {
        let _ = fs::remove_file(world.root.join(format!(".state/lanes.db{ending}")));
    }
    write(world.root.join(".state/trash/1/left"), "old");

    world.round_trip("remove", &world.add("fix"));
    world.data(&["gc", "--all", "--yes"]);
    assert_eq!(
        ["undo/u1/files/notes", "trash/1/left"].map(|path| read(world.root.join(".state").join(path))),
        ["old"; 2]
    );
}
