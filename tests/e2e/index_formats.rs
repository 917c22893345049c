//! The daemon reads git's index itself, and must count as git does whatever its format.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::support::*;

#[test]
fn every_kind_of_index_gives_gits_own_count() {
    let steps = [
        ("true", 0),
        // The same size and time of modification.
        ("cp -p in/a ~/kept; echo b > in/a; touch -r ~/kept in/a", 1),
        ("git checkout -q in/a", 0),
        // The files keep their times when their folders change places.
        ("mv in/one in/x; mv in/two in/one; mv in/x in/two", 2),
        ("git checkout -q in", 0),
        ("git update-index --cacheinfo 100644,$(git rev-parse HEAD:in/one/f),in/a", 1),
        ("git reset -q", 0),
        ("touch in/new; git add -N in/new", 1),
        ("git rm -qf in/new; git reset -q", 0),
        ("rm in/a; ln -s one in/a", 1),
        ("git commit -qam Link; git reset -q --soft HEAD^", 1),
        ("git reset -q --hard; for file in in/many/*; do echo edited > $file; done", 120),
    ];
    for (object_format, setting) in [
        ("sha1", "true"),
        ("sha256", "true"),
        ("sha1", "git update-index --index-version 4"),
        ("sha1", "git config core.splitIndex true; git update-index --split-index"),
        ("sha1", "git sparse-checkout set --sparse-index in"),
    ] {
        let world = World::new();
        fs::remove_dir_all(world.repo.join(".git")).unwrap();
        world.git(&world.repo, &["init", "--quiet", "--initial-branch=main", "--object-format", object_format]);
        for (name, content) in [("in/a", "a\n"), ("in/one/f", "1\n"), ("in/two/f", "2\n"), ("out/f", "3\n")] {
            write(world.repo.join(name), content);
        }
        (0..120).for_each(|number| write(world.repo.join(format!("in/many/{number}")), ""));
        world.commit(&world.repo, "Start");
        let lane = world.add("One");
        for (step, dirty) in [(setting, 0)].into_iter().chain(steps) {
            Outcome::of(world.program("sh").args(["-ec", step]).current_dir(&lane)).succeeded();
            assert_eq!(world.preflight("remove", &lane)["dirty"], dirty, "{object_format}, {setting}: after {step}");
        }
    }
}

#[test]
fn the_way_out_of_a_damaged_index_works_as_it_is_printed() {
    let world = World::new();
    world.git(&world.home, &["clone", "--quiet", "app", "library"]);
    world.git(&world.repo, &["submodule", "--quiet", "add", "../library", "it's inner"]);
    world.commit(&world.repo, "Submodule");
    let lane = world.add("fix");
    let sh = |dir: &Path, script: &str| Outcome::of(world.program("sh").args(["-ec", script]).current_dir(dir));
    for damage in [
        "echo junk > $index",
        ": > $index",
        "head -c 300 /dev/zero > $index",
        "head -c 100 $index > ~/part; mv ~/part $index",
        "printf X | dd of=$index bs=1 seek=7 conv=notrunc",
        "printf X | dd of=$index bs=1 seek=9 conv=notrunc",
        "printf XXXX | dd of=$index bs=1 seek=55 conv=notrunc",
        "rm $index; mkdir $index",
        "git update-index --split-index; rm ${index%index}sharedindex.*",
    ] {
        for worktree in [lane.clone(), lane.join("it's inner")] {
            write(worktree.join("index.html"), "edited");
            sh(&worktree, &format!("IFS=; index=$(git rev-parse --git-path index); {damage}")).succeeded();
            let refusal = world.json(&["remove", "fix", "--yes", "--force"]);
            let reply: Value = serde_json::from_str(&refusal.stdout).unwrap();
            let hint = reply["error"]["hint"].as_str().unwrap_or_else(|| panic!("{damage}: {reply}"));
            sh(&world.home, hint.split('`').nth(1).unwrap()).succeeded();
            assert_eq!(world.git(&worktree, &["diff", "--name-only", "--", "index.html"]), "index.html");
        }
    }
    world.round_trip("remove", &lane);
}

#[test]
fn a_lane_without_an_index_loses_no_file() {
    for verb in ["reset", "remove"] {
        let world = World::new();
        let lane = world.add("fix");
        write(lane.join("index.html"), "edited");
        fs::remove_file(world.repo.join(".git/worktrees/app__fix/index")).unwrap();
        world.force(verb, &lane);
        world.data(&["undo", "fix"]);
        assert_eq!(read(lane.join("index.html")), "edited");
        assert!(lane.join(".gitignore").exists());
    }
}
