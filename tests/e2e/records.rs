//! What an undo record holds, what it outlives, and who can see it.

use std::io::Write;

use serde_json::json;

use crate::support::*;

#[test]
fn a_repository_in_any_cache_blocks_and_is_saved() {
    let world = World::new();
    write(world.repo.join(".git/info/exclude"), "venv\n");
    let lane = world.add("fix");
    let clone = lane.join("venv/lib/python/site-packages/fork");
    write(lane.join("venv/CACHEDIR.TAG"), "");
    write(lane.join("venv/downloads/.git"), "");
    write(clone.join("patch"), "mine");
    world.git(&clone, &["init", "--quiet"]);
    let commit = world.commit(&clone, "Patch");
    assert_mentions(&world.json(&["remove", "fix", "--yes"]).error("EBLOCKED", 3)["message"], "site-packages/fork");
    world.force("remove", &lane);
    world.data(&["undo"]);
    assert_eq!(world.git(&clone, &["rev-parse", "HEAD"]), commit);
    assert!(!lane.join("venv/downloads").exists());
}

#[test]
fn another_lanes_branch_does_not_make_a_commit_pushed() {
    for is_by_id in [true, false] {
        let world = World::new();
        let commit = world.commit(&world.add("a"), "Work");
        world.data(&["add", "b", "--base", if is_by_id { &commit } else { "feat/a" }]);
        world.json(&["remove", "a", "--yes"]).error("EUNPUSHED", 3);
        world.data(&["remove", "a", "--yes", "--force"]);
        world.json(&["remove", "b", "--yes"]).error("EUNPUSHED", 3);
    }
}

#[test]
fn a_record_holds_what_its_base_in_another_lane_held() {
    let world = World::new();
    world.work_in(&world.add("a"));
    world.data(&["add", "b", "--base", "feat/a"]);
    world.data(&["remove", "b", "--yes"]);
    world.data(&["remove", "a", "--yes", "--force"]);
    world.prune();
    world.data(&["undo", "b"]);
    assert_eq!(read(world.root.join("app__b/committed.txt")), "committed");
}

#[test]
fn a_record_outlives_git_lfs_prune() {
    if !is_installed_or_left_out("git-lfs", "the test of LFS in a record") {
        return;
    }
    let world = World::new();
    world.git(&world.repo, &["lfs", "install"]);
    world.git(&world.repo, &["lfs", "track", "*.bin"]);
    world.commit(&world.repo, "LFS");
    let lane = world.add("fix");
    for version in ["older", "newer"] {
        write(lane.join("model.bin"), version);
        world.commit(&lane, version);
    }
    world.force("remove", &lane);
    world.git(&world.repo, &["lfs", "prune"]);
    world.prune();
    world.data(&["undo"]);
    assert_eq!(read(lane.join("model.bin")), "newer");
    assert_eq!(world.git(&lane, &["cat-file", "--filters", "HEAD~:model.bin"]), "older");
}

#[test]
fn no_push_publishes_anything_of_a_record() {
    let world = World::new();
    let (origin, lane) = (world.add_origin(), world.add("fix"));
    write(lane.join("config"), "secret");
    let amended = world.commit(&lane, "Work");
    write(lane.join("config"), "public");
    world.git(&lane, &["commit", "--quiet", "--all", "--amend", "--no-edit"]);
    world.git(&lane, &["push", "--quiet", "origin", "HEAD"]);
    world.data(&["remove", "fix", "--yes"]);
    world.git(&world.repo, &["push", "--quiet", "--mirror", "origin"]);
    assert_ne!(Outcome::of(world.program("git").current_dir(origin).args(["cat-file", "-e", &amended])).status, 0);
    world.prune();
    world.data(&["undo"]);
    assert_eq!(world.git(&lane, &["show", &format!("{amended}:config")]), "secret");
}

#[test]
fn a_record_is_flushed_before_the_trash_is_emptied() {
    let world = World::new();
    let pause = world.pause_at("trash:emptying");
    world.force("remove", &world.add("fix"));
    pause.await_arrival();
    assert!(["undo/u1/flushed", "trash/1/index.html"].iter().all(|path| world.root.join(".state").join(path).exists()));
}

#[test]
#[cfg(target_os = "linux")]
fn a_program_that_goes_on_writing_keeps_the_trash_and_changes_no_saved_file() {
    let world = World::new();
    let lane = world.add("fix");
    let mut open = std::fs::File::create(lane.join("notes")).unwrap();
    open.write_all(b"counted").unwrap();
    let bystander = Background::start(world.program("sleep").arg("600").current_dir(&lane));
    assert_mentions(&world.data(&["remove", "fix", "--yes"])["notices"], "left running in the lane: sleep");
    open.write_all(b" and later").unwrap();
    let (trash, record) = (world.root.join(".state/trash/1"), world.root.join(".state/undo/u1"));
    drop(bystander);
    assert_mentions(&world.data(&["gc"])["notices"], "stays while a program uses it");
    write(trash.join("new"), "late");
    drop(open);
    // Another test's child may hold the descriptor for a moment, between its fork and its exec.
    eventually("the trash is emptied", || world.data(&["gc"])["notices"] == json!([]));
    let saved = ["files/notes", "later/notes", "later/new"].map(|path| read(record.join(path)));
    assert!(saved == ["counted", "counted and later", "late"] && !trash.exists(), "{saved:?}");
}

#[test]
#[cfg(target_os = "linux")]
fn a_folder_that_is_mounted_in_the_lane_is_left_alone() {
    if !is_inside_namespace(&["--map-root-user", "--mount"]) {
        return;
    }
    let world = World::new();
    let (lane, data) = (world.add("fix"), world.home.join("data"));
    write(data.join("deep/precious"), "mine");
    std::fs::create_dir(lane.join("my data")).unwrap();
    Outcome::of(world.program("mount").arg("--bind").args([&data, &lane.join("my data")])).succeeded();
    for verb in ["reset", "remove"] {
        world.force(verb, &lane);
        world.data(&["gc"]);
        assert_eq!(read(data.join("deep/precious")), "mine", "{verb}");
    }
    Outcome::of(world.program("umount").arg(world.root.join(".state/trash/1/my data"))).succeeded();
}

#[test]
fn a_branch_that_another_worktree_is_rebasing_is_kept() {
    let world = World::new();
    let lane = world.add("fix");
    write(lane.join("work"), "");
    let tip = world.commit(&lane, "Work");
    world.git(&lane, &["switch", "--quiet", "--detach"]);
    Outcome::of(world.program("git").args(["rebase", "--exec", "false", "main", "feat/fix"]));
    world.force("remove", &lane);
    assert_eq!(world.git(&world.repo, &["rev-parse", "feat/fix"]), tip);
}

#[test]
fn the_only_copy_of_a_commit_is_kept_for_ninety_days_and_an_expiry_is_logged() {
    let world = World::new();
    write(world.root.join("config.toml"), "LANE_UNDO_DAYS = 0");
    let (plain, with_commit) = (world.add("plain"), world.add("commit"));
    world.work_in(&with_commit);
    [plain, with_commit].iter().for_each(|lane| drop(world.force("remove", lane)));
    assert_eq!(world.data(&["gc"])["records"], 1);
    let time = |name: &str| world.records()[0][name].as_i64().unwrap();
    assert_eq!(time("expires_at") - time("created_at"), 90 * 24 * 3600);
    assert!(read(world.root.join(".state/ccamd.log")).contains("undo record u1 has expired"));
}

#[test]
#[cfg(target_os = "linux")]
fn gc_frees_a_full_disk() {
    if !is_inside_namespace(&["--map-root-user", "--mount"]) {
        return;
    }
    let world = World::new();
    std::fs::create_dir(&world.root).unwrap();
    Outcome::of(world.program("mount").args(["-t", "tmpfs", "-o", "size=8m", "tmpfs"]).arg(&world.root)).succeeded();
    let lane = world.add("fix");
    write(lane.join("big"), vec![b'x'; 2 << 20]);
    world.force("remove", &lane);
    world.data(&["gc"]);
    eventually("room is kept back", || world.root.join(".state/reserve").exists());
    assert!(std::fs::write(world.root.join("filler"), vec![0; 8 << 20]).is_err());
    assert_eq!(world.data(&["gc", "--all", "--yes"])["records"], 1);
    write(world.root.join("room"), vec![0; 1 << 20]);
    world.ctl(&["daemon", "stop"]).succeeded();
    Outcome::of(world.program("umount").arg("--lazy").arg(&world.root)).succeeded();
}
