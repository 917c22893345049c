//! Spares: a lane made from one cannot be told from a cold one, and a doubtful one is never handed out.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use crate::support::*;

/// A repository with a script, a link, a line-end rule, a submodule and a `post-checkout` hook.
fn varied_world() -> World {
    let world = World::new();
    world.git(&world.home, &["clone", "--quiet", "app", "library"]);
    world.git(&world.repo, &["submodule", "--quiet", "add", "../library", "vendor/library"]);
    for (path, content) in [
        ("bin/go.sh", "go\n"),
        ("doc/a b.bat", "one\ntwo\n"),
        ("doc/old", "old\n"),
        (".gitattributes", "*.bat text eol=crlf\n"),
    ] {
        write(world.repo.join(path), content);
    }
    set_mode(world.repo.join("bin/go.sh"), 0o755);
    symlink("bin/go.sh", world.repo.join("go")).unwrap();
    world.commit(&world.repo, "Variety");
    write_script(world.repo.join(".git/hooks/post-checkout"), r#"echo "$@" > .env"#);
    world
}

/// Adds a first lane, and returns the files of the spare that follows it.
fn stock(world: &World) -> PathBuf {
    world.add("First");
    await_spare(world)
}

fn await_spare(world: &World) -> PathBuf {
    let folders =
        || world.root.join(".state/spares").read_dir().unwrap().map(|it| it.unwrap().path()).collect::<Vec<_>>();
    eventually("one spare is ready", || world.data(&["daemon", "start"])["spares"] == 1 && folders().len() == 1);
    folders()[0].join("tree")
}

/// Adds a lane, and compares it with one that a root without spares makes. Returns whether a spare was used.
#[track_caller]
fn add_and_compare(world: &World) -> bool {
    let added = world.data(&["add", "Same"]);
    let lane = PathBuf::from(added["cwd"].as_str().unwrap());
    let look = |lane: &Path| (world.snapshot(lane), lane.metadata().unwrap().permissions());
    let seen = look(&lane);
    world.force("remove", &lane);
    write(world.root.join("config.toml"), "LANE_SPARES = 0");
    assert_eq!(world.data(&["add", "Same"])["from_spare"], false);
    assert_eq!(seen, look(&lane));
    added["from_spare"] == true
}

#[test]
fn no_spare_is_begun_while_another_add_waits_for_its_files() {
    let world = World::new();
    let slow = world.home.join("slow");
    world.git(&world.home, &["clone", "--quiet", "app", "slow"]);
    write_script(world.home.join("smudge"), &format!("{GATE}\nexec cat"));
    world.git(&slow, &["config", "filter.slow.smudge", world.home.join("smudge").to_str().unwrap()]);
    write(slow.join(".git/info/attributes"), "index.html filter=slow");
    let waiting = world.background(&["add", "b", "--repo", slow.to_str().unwrap()]);
    world.await_pid("arrived");
    let spares = || world.data(&["daemon", "status"])["spares"].take();
    for title in ["c", "d", "e"] {
        assert_eq!((world.data(&["add", title])["from_spare"].take(), spares()), (false.into(), 0.into()));
    }
    world.open_gate();
    waiting.finish().data();
    eventually("the spare is ready", || spares() == 1);
}

#[test]
fn a_lane_from_a_spare_equals_a_cold_one_and_git_never_hears_of_the_spare() {
    let world = varied_world();
    stock(&world);
    assert_eq!(world.git(&world.repo, &["worktree", "list"]).lines().count(), 2);
    assert_eq!(world.git(&world.repo, &["branch", "--all"]).lines().count(), 2);
    assert!(add_and_compare(&world));
}

#[test]
fn a_spare_follows_a_base_that_has_moved_and_outlives_the_daemon() {
    let world = varied_world();
    stock(&world);
    world.kill_daemon();
    world.git(&world.repo, &["rm", "--quiet", "doc/old", "go"]);
    write(world.repo.join("go/now-a-folder.bat"), "new\n");
    set_mode(world.repo.join("bin/go.sh"), 0o644);
    world.commit(&world.repo, "Moved");
    assert!(add_and_compare(&world));
}

#[test]
fn a_spare_that_was_touched_in_any_way_is_not_handed_out() {
    let damages: [fn(&Path); 6] = [
        |tree| {
            let written = tree.join("doc/old").metadata().unwrap().modified().unwrap();
            write(tree.join("doc/old"), "sly\n");
            std::fs::File::open(tree.join("doc/old")).unwrap().set_modified(written).unwrap();
        },
        |tree| std::fs::remove_file(tree.join("bin/go.sh")).unwrap(),
        |tree| write(tree.join("doc/extra"), ""),
        |tree| set_mode(tree.join("bin/go.sh"), 0o644),
        |tree| write(tree.with_file_name("index"), "junk"),
        |tree| std::fs::remove_dir_all(tree.parent().unwrap()).unwrap(),
    ];
    for (number, damage) in damages.into_iter().enumerate() {
        let world = varied_world();
        let tree = stock(&world);
        if number % 2 == 1 {
            world.ctl(&["daemon", "restart"]).succeeded();
        }
        damage(&tree);
        assert!(!add_and_compare(&world), "damage {number}");
    }
}

#[test]
fn whatever_changes_the_rules_of_a_checkout_makes_it_cold() {
    let changes: [fn(&World); 5] = [
        |world| drop(world.git(&world.repo, &["config", "core.autocrlf", "true"])),
        |world| write(world.repo.join(".git/info/attributes"), "*.html text eol=crlf"),
        |world| write(world.home.join(".config/git/attributes"), "*.html text eol=crlf"),
        |world| drop(world.git(&world.repo, &["sparse-checkout", "set", "bin"])),
        |world| {
            write(world.repo.join("doc/.gitattributes"), "old text eol=crlf");
            world.commit(&world.repo, "Rule");
        },
    ];
    for (number, change) in changes.into_iter().enumerate() {
        let world = varied_world();
        stock(&world);
        change(&world);
        assert!(!add_and_compare(&world), "change {number}");
    }
}

#[test]
fn a_filter_always_runs_for_the_lane_itself() {
    let world = World::new();
    write(world.repo.join(".gitattributes"), "*.html filter=whose");
    world.commit(&world.repo, "Filter");
    world.git(&world.repo, &["config", "filter.whose.smudge", "pwd"]);
    for title in ["One", "Two", "Three"] {
        let lane = world.add(title);
        assert_eq!(read(lane.join("index.html")).trim_end(), lane.to_str().unwrap());
        // A stopping daemon lets a spare that it has begun be finished.
        world.ctl(&["daemon", "stop"]).succeeded();
    }
    assert_eq!(world.data(&["daemon", "start"])["spares"], 0);
}

#[test]
fn a_claim_is_finished_after_a_kill_at_any_step() {
    for step in ["spare:taken", "spare:linked", "spare:moved", "add:filled"] {
        let world = World::new();
        let expected = world.snapshot(&world.add("Same"));
        await_spare(&world);
        world.force("remove", &world.root.join("app__same"));
        world.restart_with_fault(&format!("kill@{step}"));
        world.json(&["add", "Same"]).error("ENODAEMON", 4);
        assert_eq!(world.data(&["show", "same"])["status"], "idle", "{step}");
        assert_eq!(world.snapshot(&world.root.join("app__same")), expected, "{step}");
        eventually("the spent spare is gone", || world.root.join(".state/spares").read_dir().unwrap().count() == 0);
    }
}

#[test]
fn gc_drops_a_spare_once_it_has_expired() {
    let world = World::new();
    let tree = stock(&world);
    assert_eq!(world.data(&["gc"])["spares"], 0);
    world.json(&["gc", "--all"]).error("ECONFIRM", 3);
    write(world.root.join("config.toml"), "LANE_UNDO_DAYS = 0");
    assert_eq!(world.data(&["gc"])["spares"], 1);
    assert!(!tree.exists());
}

#[test]
fn settling_the_index_hides_no_edit_made_in_the_second_of_the_checkout() {
    let world = World::new();
    let (edited, clean) = (world.add("Edited"), world.add("Clean"));
    write(edited.join("index.html"), "HELLO\n");
    let time = |path: PathBuf| std::os::unix::fs::MetadataExt::mtime(&path.metadata().unwrap());
    let index = world.repo.join(".git/worktrees/app__clean/index");
    eventually("the index is newer than its files", || time(index.clone()) > time(clean.join("index.html")));
    assert_eq!(world.git(&edited, &["status", "--porcelain"]), " M index.html");
}

#[test]
fn a_commit_larger_than_the_disk_is_refused_whatever_the_size_of_its_objects() {
    let world = World::new();
    let sh = |script| Outcome::of(world.program("sh").args(["-ec", script])).succeeded();
    // 10 TB in four objects. Git refuses the first path, so a checkout that did start would write nothing.
    let commit = sh(r#"
        tree() { seq "$1" | sed "s/.*/$2\t&/"; }
        file=$(head -c 50000000 /dev/zero | git hash-object -w --stdin)
        folder=$(tree 500 "100644 blob $file" | git mktree)
        top=$({ printf '100644 blob %s\t.git\n' $file; tree 400 "040000 tree $folder"; } | git mktree)
        git commit-tree -m Huge $top"#);
    world.git(&world.repo, &["branch", "feat/huge", &commit]);
    let before = world.git_lists();
    for add in [&["add", "a", "--base", "feat/huge"][..], &["add", "huge"]] {
        world.json(add).error("ENOSPACE", 1);
        assert_eq!((world.git_lists(), world.data(&["list"])), (before.clone(), serde_json::json!([])));
    }
    stock(&world);
    let before = world.git_lists();
    world.json(&["add", "a", "--base", "feat/huge"]).error("ENOSPACE", 1);
    assert!(world.git_lists() == before && !world.root.join("app__a").exists());
}
