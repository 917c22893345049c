//! `reset`: the lane's branch at the current base, with its ignored files.

use std::fs;

use crate::support::*;

#[test]
fn reset_lands_on_the_remotes_newest_commit_and_moves_no_other_branch() {
    let world = World::new();
    world.add_origin();
    let (lane, ours) = (world.add("fix"), world.git(&world.repo, &["rev-parse", "main"]));
    world.git(&world.home, &["clone", "--quiet", "origin.git", "colleague"]);
    let newest = world.commit(&world.home.join("colleague"), "Newer");
    world.git(&world.home.join("colleague"), &["push", "--quiet"]);
    world.work_in(&lane);
    world.data(&["set", "fix", "--stage", "review", "--notes", "nearly"]);

    world.force("reset", &lane);
    assert_eq!(world.git(&lane, &["rev-parse", "HEAD", "feat/fix", "main"]), format!("{newest}\n{newest}\n{ours}"));
    assert_eq!(world.git(&lane, &["status", "--porcelain", "--ignored"]), "!! .env");
    assert!(world.data(&["show", "fix"])["stage"].is_null());
    assert_eq!(world.data(&["undo"])["stage"], "review");
}

#[test]
fn a_failed_fetch_is_only_a_warning() {
    let world = World::new();
    let origin = world.add_origin();
    world.add("fix");
    fs::remove_dir_all(origin).unwrap();
    let outcome = world.ctl(&["reset", "fix", "--yes"]);
    assert!(outcome.status == 0 && outcome.stderr.contains("may be stale"), "{outcome:?}");
}

#[test]
fn files_that_only_the_lanes_rules_ignore_survive_and_are_named() {
    let world = World::new();
    let lane = world.add("fix");
    write(lane.join(".gitignore"), "data/\n");
    world.commit(&lane, "Ignore data");
    write(lane.join("data/rows"), "rows");
    write(lane.join("scratch/.gitignore"), "*.db\n");
    write(lane.join("scratch/local.db"), "tables");
    world.round_trip("reset", &lane);
    let outcome = world.ctl(&["reset", "fix", "--yes", "--force"]);
    assert!(outcome.stderr.contains("does not ignore: data, scratch/local.db"), "{outcome:?}");
    assert_eq!([read(lane.join("data/rows")), read(lane.join("scratch/local.db"))], ["rows", "tables"]);
}

#[test]
fn ignored_files_in_the_way_of_the_base_are_saved_and_their_neighbours_stay() {
    let world = World::new();
    let lane = world.add("fix");
    write(lane.join(".gitignore"), "same\nwas-file\nwas-folder\ndata\n");
    world.commit(&lane, "Ignore");
    for name in ["same", "was-file", "was-folder/inner", "data/same", "data/neighbour"] {
        write(lane.join(name), "the lane's");
    }
    for name in ["same", "was-file/inner", "was-folder", "data/same"] {
        write(world.repo.join(name), "the base's");
    }
    world.commit(&world.repo, "Track");
    assert_eq!(world.preflight("reset", &lane)["ignored"], 4);
    world.round_trip("reset", &lane);
    world.force("reset", &lane);
    assert_eq!([read(lane.join("data/same")), read(lane.join("data/neighbour"))], ["the base's", "the lane's"]);
}

#[test]
fn an_ignored_file_that_replaced_a_tracked_folder_is_counted_and_saved() {
    let world = World::new();
    write(world.repo.join(".env/README"), "tracked");
    world.git(&world.repo, &["add", "--force", ".env"]);
    world.commit(&world.repo, "A folder");
    let lane = world.add("fix");
    fs::remove_dir_all(lane.join(".env")).unwrap();
    write(lane.join(".env"), "SECRET=1");
    assert_eq!(counts(&world.preflight("reset", &lane)), [1, 0, 0, 1]);
    world.round_trip("reset", &lane);
}

#[test]
fn a_file_that_was_only_meant_to_be_added_leaves_no_trace() {
    let world = World::new();
    let lane = world.add("fix");
    write(world.repo.join("__init__.py"), "");
    world.commit(&world.repo, "Empty");
    write(lane.join("__init__.py"), "mine");
    world.git(&lane, &["add", "--intent-to-add", "."]);
    world.round_trip("reset", &lane);
    world.force("reset", &lane);
    assert_eq!(world.git(&lane, &["status", "--porcelain"]), "");
}

#[test]
fn a_file_that_was_taken_out_of_the_index_to_be_ignored_survives_reset_and_undo() {
    let world = World::new();
    let lane = world.add("fix");
    write(lane.join(".env"), "committed by mistake");
    world.git(&lane, &["add", "--force", ".env"]);
    world.commit(&lane, "Mistake");
    world.git(&lane, &["rm", "--quiet", "--cached", ".env"]);
    write(lane.join(".env"), "SECRET=1");
    world.round_trip("reset", &lane);
    world.force("reset", &lane);
    assert_eq!(read(lane.join(".env")), "SECRET=1");
}

#[test]
fn a_borrowed_branch_is_moved_only_by_force_and_never_deleted() {
    let world = World::new();
    world.git(&world.repo, &["branch", "feat/fix"]);
    let lane = world.add("fix");
    let tip = world.commit(&lane, "Work");
    world.git(&lane, &["tag", "backup"]);
    assert_blocked(&world, "reset", &lane, "borrowed-branch");
    world.git(&lane, &["tag", "--delete", "backup"]);
    for verb in [&["remove", "fix", "--yes"][..], &["reset", "fix", "--yes", "--slug", "next"]] {
        world.data(verb);
        assert_eq!(world.git(&world.repo, &["rev-parse", "feat/fix"]), tip);
        world.data(&["undo"]);
    }
    world.force("remove", &lane);
    assert_eq!(world.git(&world.repo, &["rev-parse", "feat/fix"]), tip);
}

#[test]
fn a_lane_on_its_own_base_is_never_reset() {
    let world = World::new();
    world.git(&world.repo, &["switch", "--quiet", "--detach"]);
    Outcome::of(world.command(&["add", "main"]).env("LANE_BRANCH_PREFIX", "m").arg("--slug=ain")).succeeded();
    let tip = world.commit(&world.root.join("app__ain"), "On main");
    world.json(&["reset", "1", "--yes", "--force"]).error("EBLOCKED", 3);
    world.data(&["remove", "1", "--yes", "--force"]);
    assert_eq!(world.git(&world.repo, &["rev-parse", "main"]), tip);
}

#[test]
fn a_new_slug_starts_a_new_branch_in_place_and_undo_goes_back() {
    let world = World::new();
    let (lane, _) = (world.add("fix"), world.add("taken"));
    world.work_in(&lane);
    let (before, lists) = (world.snapshot(&lane), world.git_lists());
    assert_ne!(world.ctl(&["reset", "fix", "--yes", "--force", "--slug", "taken"]).status, 0);
    assert_ne!(world.ctl(&["reset", "fix", "--yes", "--force", "--slug", "../up"]).status, 0);
    world.data(&["reset", "fix", "--yes", "--force", "--slug", "next"]);
    assert_eq!(world.data(&["show", "next"])["cwd"], lane.to_str().unwrap());
    assert_eq!(world.git(&lane, &["branch", "--list", "feat/fix", "feat/next"]), "* feat/next");
    assert_eq!(world.data(&["undo"])["slug"], "fix");
    assert_eq!((world.snapshot(&lane), world.git_lists()), (before, lists));
}

#[test]
fn a_sparse_lane_stays_sparse_and_keeps_what_lies_outside_its_cone() {
    for index in ["--no-sparse-index", "--sparse-index"] {
        let world = World::new();
        for name in ["in/a", "out/b", "far/c"] {
            write(world.repo.join(name), "old");
        }
        world.commit(&world.repo, "Folders");
        let lane = world.add("fix");
        world.git(&lane, &["sparse-checkout", "set", index, "in"]);
        assert_eq!(counts(&world.preflight("remove", &lane)), [0; 4]);
        for name in ["in/a", "out/b", "out/new"] {
            write(lane.join(name), "new");
        }
        assert_eq!(counts(&world.preflight("remove", &lane)), [2, 1, 0, 0]);
        world.round_trip("remove", &lane);
        world.round_trip("reset", &lane);
        world.force("reset", &lane);
        assert!(read(lane.join("in/a")) == "old" && !lane.join("out").exists() && !lane.join("far").exists());
    }
}

#[test]
fn a_refusal_names_the_remote_branch_that_its_own_fetch_pruned_or_moved() {
    for (change, verb) in [(["-d", "refs/heads/feat/fix"], "pruned"), (["refs/heads/feat/fix", "main"], "moved")] {
        let world = World::new();
        let (origin, lane) = (world.add_origin(), world.add("fix"));
        write(lane.join("work"), "work");
        world.commit(&lane, "Work");
        world.git(&lane, &["push", "--quiet", "origin", "feat/fix"]);
        world.git(&origin, &["update-ref", change[0], change[1]]);
        assert_eq!(world.preflight("reset", &lane)["unpushed"], 0);
        let refusal = || world.json(&["reset", "fix", "--yes"]).error("EUNPUSHED", 3)["message"].take();
        assert_mentions(&refusal(), format!("its fetch {verb} origin/feat/fix"));
        assert!(!refusal().to_string().contains("fetch"));
    }
}

#[test]
fn what_is_done_during_a_slow_fetch_is_counted() {
    for (during, blocker) in [
        ("git switch -q --detach; echo new >index.html; git commit -qam Work", Some("EUNPUSHED")),
        ("git worktree lock .", Some("EBLOCKED")),
        (concat!("mkdir mine; ", env!("CARGO_BIN_EXE_ccamctl"), " adopt mine"), Some("EBLOCKED")),
        ("git switch -qc other; echo new >index.html; git commit -qam Work; git branch keep", None),
        ("ln index.html ~/link; echo new >~/link", None),
    ] {
        let world = World::new();
        world.add_origin();
        let lane = world.add("fix");
        write_script(world.home.join("slow"), &format!("{GATE}\nexec git-upload-pack \"$@\""));
        world.git(&lane, &["config", "remote.origin.uploadpack", world.home.join("slow").to_str().unwrap()]);
        let reset = world.background(&["reset", "fix", "--yes"]);
        world.await_pid("arrived");
        Outcome::of(world.program("sh").args(["-ec", during]).current_dir(&lane)).succeeded();
        world.data(&["list", "--git"]);
        world.open_gate();
        match blocker {
            Some(code) => drop(reset.finish().error(code, 3)),
            None => {
                reset.finish().data();
                assert_eq!(world.git(&lane, &["status", "--short", "--branch"]), "## feat/fix", "{during}");
            }
        }
    }
}

#[test]
fn a_reset_leaves_nothing_of_odd_states_behind() {
    for odd in [
        "mkdir -p sub; echo x >sub/file",
        "git sparse-checkout set none; git sparse-checkout disable; git update-index --skip-worktree index.html; \
         rm index.html",
        "echo message >$(git rev-parse --git-path SQUASH_MSG)",
    ] {
        let world = World::new();
        let gitlink = format!("160000,{},sub", world.git(&world.repo, &["rev-parse", "HEAD"]));
        if odd.contains("sub/") {
            world.git(&world.repo, &["update-index", "--add", "--cacheinfo", &gitlink]);
            world.git(&world.repo, &["commit", "--quiet", "--message", "A submodule that is never filled"]);
        }
        let lane = world.add("fix");
        Outcome::of(world.program("sh").args(["-ec", odd]).current_dir(&lane)).succeeded();
        world.force("reset", &lane);
        assert_eq!(world.git(&lane, &["status", "--porcelain"]), "", "{odd}");
        assert!(lane.join("index.html").exists(), "{odd}");
        assert!(!world.repo.join(".git/worktrees/app__fix/SQUASH_MSG").exists());
    }
}
