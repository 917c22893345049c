//! `undo`: which record it takes, and what it does about all that has happened since.

use std::fs;

use crate::support::*;

#[test]
fn newer_work_is_saved_first_and_comes_back_by_another_undo() {
    let world = World::new();
    let lane = world.add("fix");
    world.work_in(&lane);
    let older = world.snapshot(&lane);
    world.force("reset", &lane);
    write(lane.join("committed.txt"), "newer");
    world.commit(&lane, "Newer");
    write(lane.join("new"), "a file where a folder was");
    write(lane.join("index.html"), "newer");
    let newer = world.snapshot(&lane);

    for expected in [&older, &newer, &older] {
        assert_mentions(&world.json(&["undo", "fix"]).error("ECONFIRM", 3)["message"], "1 unpushed commit");
        world.data(&["undo", "fix", "--yes"]);
        assert_eq!(&world.snapshot(&lane), expected);
        world.prune();
    }
}

#[test]
fn a_newer_ignored_file_is_saved_from_whatever_takes_its_place() {
    let world = World::new();
    let lane = world.add("fix");
    fs::create_dir(lane.join("empty-folder")).unwrap();
    write(lane.join("file"), "older");
    write(lane.join("staged-then-deleted"), "older");
    world.git(&lane, &["add", "staged-then-deleted"]);
    fs::remove_file(lane.join("staged-then-deleted")).unwrap();
    world.force("reset", &lane);
    let names = ["empty-folder", "file", "staged-then-deleted"];
    write(world.repo.join(".git/info/exclude"), names.join("\n"));
    names.iter().for_each(|name| write(lane.join(name), "newer"));
    world.data(&["undo"]);
    world.data(&["undo"]);
    assert_eq!(names.map(|name| read(lane.join(name))), ["newer"; 3]);
}

#[test]
fn a_lane_whose_slug_was_taken_comes_back_beside_the_newcomer() {
    let world = World::new();
    let lane = world.add("fix");
    world.work_in(&lane);
    let before = world.snapshot(&lane);
    world.force("remove", &lane);
    assert_eq!(world.add("fix"), lane);
    write(lane.join("index.html"), "the newcomer's");
    let newcomer = world.snapshot(&lane);

    let back = world.data(&["undo"]);
    assert!(back["id"] == 1 && back["slug"] == "fix-2" && back["branch"] == "feat/fix-2", "{back}");
    assert_eq!(world.snapshot(&world.root.join("app__fix-2")).files, before.files);
    assert_eq!(world.snapshot(&lane), newcomer);
}

#[test]
fn a_branch_that_was_made_under_the_old_name_is_not_moved() {
    let world = World::new();
    let lane = world.add("fix");
    world.work_in(&lane);
    world.force("remove", &lane);
    let theirs = world.commit(&world.repo, "Theirs");
    world.git(&world.repo, &["branch", "feat/fix"]);
    assert_eq!(world.data(&["undo"])["branch"], "feat/fix-2");
    world.force("remove", &lane);
    assert_eq!(world.git(&world.repo, &["rev-parse", "feat/fix"]), theirs);
}

#[test]
fn without_a_name_it_takes_the_newest_record_and_asks_if_that_is_another_lanes() {
    let world = World::new();
    assert!(world.ctl(&["undo"]).stderr.contains("nothing to undo"));
    let (one, two) = (world.add("one"), world.add("two"));
    for (lane, content) in [(&one, "older"), (&one, "latest"), (&two, "other")] {
        write(lane.join("notes"), content);
        world.force("reset", lane);
    }
    let listed: Vec<_> = world.records().iter().map(|it| format!("{} {}", it["id"], it["lane"])).collect();
    assert_eq!(listed, [r#""u3" 2"#, r#""u2" 1"#, r#""u1" 1"#]);
    let refused = Outcome::of(world.command(&["undo"]).current_dir(&one));
    assert!(refused.status == 3 && refused.stderr.contains("u3 takes back a reset of lane 2"), "{refused:?}");
    assert!(!one.join("notes").exists() && !two.join("notes").exists());
    world.data(&["undo"]);
    assert_eq!(read(two.join("notes")), "other");
    Outcome::of(world.command(&["undo"]).current_dir(&one)).succeeded();
    assert_eq!(read(one.join("notes")), "latest");
    assert_ne!(world.ctl(&["undo", "u2"]).status, 0);
}

#[test]
fn what_only_the_index_or_the_reflog_holds_outlives_git_gc() {
    let world = World::new();
    let lane = world.add("fix");
    write(lane.join("deep/file"), "amended away");
    let lost = world.commit(&lane, "Lost");
    world.git(&lane, &["reset", "--quiet", "--hard", "main"]);
    write(lane.join("deep/file"), "staged");
    world.git(&lane, &["add", "deep"]);
    // As a commit that is called off does, this leaves trees that only the index names.
    world.git(&lane, &["write-tree"]);
    world.git(&lane, &["update-index", "--split-index"]);
    world.round_trip("remove", &lane);
    assert_eq!(world.git(&lane, &["show", &format!("{lost}:deep/file")]), "amended away");
    world.prune();
}

#[test]
fn bytes_that_git_cleans_away_and_the_modes_of_folders_come_back() {
    let world = World::new();
    write(world.repo.join(".gitattributes"), "*.html text\n*.ipynb filter=strip\n");
    write(world.repo.join("private/notebook.ipynb"), "code\n");
    write(world.repo.join("keys/README"), "keys go here");
    world.git(&world.repo, &["config", "filter.strip.clean", "grep -v output"]);
    world.commit(&world.repo, "Filters");
    let lane = world.add("fix");
    write(lane.join("index.html"), "hello\r\n");
    write(lane.join("private/notebook.ipynb"), "code\noutput of a long run\n");
    set_mode(lane.join("keys"), 0o700);
    world.git(&lane, &["add", "--all"]);
    world.round_trip("reset", &lane);
    world.round_trip("remove", &lane);
}

#[test]
fn a_repository_that_keeps_its_refs_in_reftables_gets_its_reflog_commits_back() {
    let world = World::new();
    fs::remove_dir_all(world.repo.join(".git")).unwrap();
    let made = Outcome::of(world.program("git").args(["init", "--quiet", "--ref-format=reftable"]));
    if !is_met_or_left_out(made.status == 0, "the test of reftables", "git 2.45") {
        return;
    }
    world.commit(&world.repo, "First");
    let lane = world.add("fix");
    let lost = world.commit(&lane, "Lost");
    world.git(&lane, &["reset", "--quiet", "--hard", "main"]);
    world.work_in(&lane);
    world.round_trip("remove", &lane);
    world.git(&lane, &["cat-file", "-e", &lost]);
    world.round_trip("reset", &lane);
    write(world.repo.join("committed.txt"), "in conflict");
    world.commit(&world.repo, "Conflict");
    world.commit(&lane, "Rest");
    assert_eq!(Outcome::of(world.program("git").current_dir(&lane).args(["cherry-pick", "main"])).status, 1);
    world.git(&lane, &["branch", "backup"]);
    assert_blocked(&world, "reset", &lane, "operation-in-progress");
    assert_blocked(&world, "remove", &lane, "operation-in-progress");
}

#[test]
fn a_lane_on_a_branch_without_commits_comes_back() {
    let world = World::new();
    let lane = world.add("fix");
    world.git(&lane, &["checkout", "--quiet", "--orphan", "pages"]);
    world.round_trip("reset", &lane);
    world.round_trip("remove", &lane);
}

#[test]
fn a_removed_lane_gets_its_slot_and_ports_back() {
    let world = World::new();
    world.profile("", &[("boot", SERVE)]);
    let (one, two) = (world.add("one"), world.add("two"));
    for lane in ["one", "two"] {
        world.data(&["up", lane]);
    }
    let before = world.data(&["show", "two"]);
    world.force("remove", &one);
    let record = world.force("remove", &two);
    let after = world.data(&["undo", &record]);
    assert_eq!((&after["slot"], &after["ports"]), (&before["slot"], &before["ports"]));
}

#[test]
fn a_records_id_wins_over_a_slug_and_a_lane_is_found_by_its_new_slug() {
    let world = World::new();
    let lane = world.add("u1");
    for name in ["first", "second"] {
        write(lane.join(name), name);
        world.force("reset", &lane);
    }
    world.data(&["undo", "u1"]);
    assert!(lane.join("first").exists() && !lane.join("second").exists());
    world.data(&["reset", "u1", "--slug", "next", "--yes"]);
    assert_eq!(world.data(&["undo", "next"])["slug"], "u1");
    assert!(lane.join("first").exists());
}

#[test]
fn bytes_that_a_filter_hides_come_back_even_in_a_file_older_than_the_checkout() {
    for arrive in [
        "rm -r notes; mv ~/old notes",
        "rm -r notes; mv ~/old notes; git add notes",
        "cp ~/old/a kept.nb; ccamctl reset --yes; git add -f kept.nb; git commit -qm Keep",
    ] {
        let world = World::new();
        world.git(&world.repo, &["config", "filter.outputs.clean", "sed /^#/d"]);
        write(world.repo.join(".git/info/exclude"), "*.nb");
        write(world.repo.join(".gitattributes"), "notes/* filter=outputs\n*.nb filter=outputs\n");
        write(world.repo.join("notes/a"), "code\n");
        write(world.home.join("old/a"), "code\n#output\n");
        world.commit(&world.repo, "Notes");
        let lane = world.add("fix");
        let arrive = arrive.replace("ccamctl", env!("CARGO_BIN_EXE_ccamctl"));
        Outcome::of(world.program("sh").args(["-ec", &arrive]).current_dir(&lane)).succeeded();
        world.round_trip("remove", &lane);
        let file = if arrive.contains("kept.nb") { "kept.nb" } else { "notes/a" };
        assert_eq!(read(lane.join(file)), "code\n#output\n", "{arrive}");
    }
}

#[test]
fn an_undo_that_brings_no_work_back_names_the_record_that_does() {
    let world = World::new();
    let lane = world.add("a");
    write(lane.join("work"), "mine");
    let first = world.data(&["reset", "a", "--yes"])["undo"].take();
    world.data(&["reset", "a", "--yes"]);
    assert_mentions(&world.data(&["undo", "a"])["notices"][0]["message"], format!("undo {}", first.as_str().unwrap()));

    write(lane.join("newer"), "mine");
    world.data(&["undo", "a"]);
    assert_mentions(&world.data(&["undo", "a"])["notices"][0]["message"], "took back an undo");
}
