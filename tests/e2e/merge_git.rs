//! `merge` and `sync` with git's less usual contents and settings.

use serde_json::json;

use crate::support::*;

#[test]
fn renames_binary_files_authors_and_messages_survive_the_rebase() {
    let world = World::new();
    let text = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";
    world.change(&world.repo, "old", text);
    world.change(&world.repo, "image", "\0first");
    let lane = world.lane_with("a", "old", &text.replace('9', "nine"));
    write(lane.join("image"), "\0second");
    let commit = [
        "commit",
        "-qam",
        "# Größe\n\nA body.",
        "--cleanup=verbatim",
        "--author=Zoë <zoe@example.com>",
        "--date=@1000000000 +0530",
    ];
    world.git(&lane, &commit);
    world.git(&lane, &["commit", "--quiet", "--allow-empty", "--message", "Empty on purpose"]);
    let describe = |dir| world.git(dir, &["log", "-3", "--date=raw", "--format=%an %ae %ad %B"]);
    let before = describe(&lane);
    world.lane_with("b", "image", "\0third");
    world.sh(&world.repo, "git mv old new; git commit -qm Rename");
    assert_eq!(world.row("a")["conflicts"], json!([{ "with": 2, "files": ["image"] }]));

    assert_eq!(
        results(&world.json(&["merge", "a", "b", "--yes"]).error("ECONFLICT", 1)["details"]),
        ["a merged", "b ECONFLICT"]
    );
    assert_eq!(describe(&world.repo), before);
    assert_eq!(
        [read(world.repo.join("new")), read(world.repo.join("image"))],
        [text.replace('9', "nine"), "\0second".into()]
    );
}

#[test]
fn a_file_in_a_folder_that_another_lane_moved_is_foreseen() {
    let world = World::new();
    world.change(&world.repo, "lib/a", "some text");
    world.sh(&world.add("moves"), "git mv lib src; git commit -qm Move");
    world.lane_with("adds", "lib/b", "more");
    assert_eq!(world.row("adds")["conflicts_with"], json!([1]));
    world.json(&["merge", "moves", "adds", "--yes"]).error("ECONFLICT", 1);
}

#[test]
fn a_lane_with_merge_commits_goes_in_squashed_and_the_prompt_says_so() {
    let world = World::new();
    let lane = world.lane_with("a", "a", "");
    world.change(&world.repo, "1", "");
    world.git(&lane, &["merge", "--quiet", "--no-edit", "main"]);
    world.change(&lane, "b", "");
    world.change(&world.repo, "2", "");
    assert!(world.ctl(&["merge", "a"]).stderr.contains("squashed, since it holds merge commits"));
    world.data(&["merge", "a", "--yes"]);
    assert_eq!(
        world.git(&world.repo, &["show", "--format=%B", "--name-only"]),
        "a\n\n* Change a\n\n* Change b\n\n\na\nb"
    );
    assert_eq!(world.history(), ["a", "Change 2", "Change 1", "First"]);
}

#[test]
fn a_commit_that_conflicts_only_on_the_way_goes_in_with_squash() {
    let world = World::new();
    let lane = world.lane_with("a", "index.html", "a detour\n");
    world.change(&lane, "index.html", "hello\n");
    world.change(&lane, "a", "");
    world.change(&world.repo, "index.html", "base\n");
    assert_mentions(&world.json(&["merge", "a", "--yes"]).error("ECONFLICT", 1)["hint"], "--squash");
    world.data(&["merge", "a", "--yes", "--squash", "--commit", "All of it"]);
    assert_eq!(world.history()[0], "All of it");
}

#[test]
fn commit_hooks_see_the_commit_and_can_refuse_it() {
    let world = World::new();
    let lane = world.lane_with("a", "a", "");
    write(lane.join("b"), "");
    let before = world.snapshot(&lane);
    let hooks = world.repo.join(".git/hooks");
    write_script(hooks.join("pre-commit"), r#"echo "lint fails on" $(git diff --cached --name-only); exit 1"#);
    assert_mentions(&world.json(&["merge", "a", "--yes", "--commit", "B"]).error("EGIT", 1), "lint fails on b");
    assert_eq!((world.snapshot(&lane), world.history().len()), (before, 1));

    write_script(hooks.join("pre-commit"), "echo formatted >b; git add b");
    write_script(hooks.join("commit-msg"), r#"echo "Checked: ${PWD##*__}" >>"$1""#);
    world.data(&["merge", "a", "--yes", "--commit", "B\n"]);
    assert_eq!(world.git(&world.repo, &["log", "-1", "--format=%B"]), "B\nChecked: a");
    assert_eq!((read(world.repo.join("b")), lane.exists()), ("formatted\n".into(), false));
}

#[test]
fn every_commit_that_is_made_is_signed() {
    if !is_installed_or_left_out("ssh-keygen", "signing commits") {
        return;
    }
    let world = World::new();
    world.sh(
        &world.repo,
        r#"ssh-keygen -q -t ed25519 -N '' -f ~/key; echo "test@example.com $(cat ~/key.pub)" >~/signers
        git config gpg.format ssh; git config user.signingKey ~/key; git config commit.gpgSign true
        git config gpg.ssh.allowedSignersFile ~/signers"#,
    );
    let lanes = ["a", "b", "c"].map(|slug| world.lane_with(slug, slug, ""));
    write(lanes[1].join("more"), "");
    world.data(&["merge", "a", "b", "--yes", "--commit", "More"]);
    world.data(&["sync", "c"]);
    assert_eq!(world.git(&lanes[2], &["log", "-4", "--format=%G?"]), "G\nG\nG\nG");

    world.change(&world.repo, "moved", "");
    std::fs::remove_file(world.home.join("key")).unwrap();
    world.json(&["merge", "c", "--yes"]).error("EGIT", 1);
    assert_eq!(world.history()[0], "Change moved");
}

#[test]
fn a_bare_source_and_a_base_that_nobody_has_checked_out() {
    let world = World::with_tests(SUITE);
    world.sh(&world.home, "git clone -q --bare app bare.git; git -C bare.git remote remove origin");
    for slug in ["a", "b"] {
        let lane = world.data(&["add", slug, "--repo", "../bare.git", "--trust"]);
        world.change(lane["cwd"].as_str().unwrap().as_ref(), slug, "");
    }
    world.data(&["merge", "a", "b", "--yes"]);
    let files = || world.git(&world.home.join("bare.git"), &["ls-tree", "--name-only", "main", "a", "b"]);
    assert_eq!((files(), world.test_runs()), ("a\nb".into(), 1));
    world.data(&["undo", "--yes"]);
    assert_eq!(files(), "a");
}

#[test]
fn a_submodule_moves_with_the_base_and_its_own_commits_are_never_stranded() {
    let world = World::new();
    world.sh(&world.home, "git init -q lib; cd lib; echo 1 >v; git add v; git commit -qm One");
    world.sh(&world.repo, "git submodule -q add ../lib lib; git commit -qm 'Add lib'");
    let (bumps, follows) = (world.add("bumps"), world.lane_with("follows", "f", ""));
    world.sh(&bumps, "cd lib; echo 2 >v; git commit -qam Two; cd ..; git commit -qam Bump");
    assert_mentions(&world.json(&["merge", "bumps", "--yes"]).error("EBLOCKED", 3), "submodule lib");
    world.git(&bumps.join("lib"), &["push", "--quiet", "../../../lib", "HEAD:refs/heads/two"]);
    world.git(&bumps.join("lib"), &["fetch", "--quiet", "../../../lib", "two:refs/remotes/origin/two"]);
    world.data(&["merge", "bumps", "--yes"]);

    write(follows.join("lib/v"), "edited");
    world.json(&["sync", "follows"]).error("EBLOCKED", 3);
    world.git(&follows.join("lib"), &["checkout", "."]);
    world.data(&["sync", "follows"]);
    assert_eq!(
        (read(follows.join("lib/v")), world.git(&follows, &["status", "--porcelain"])),
        ("2\n".into(), "".into())
    );
}

#[test]
fn large_files_go_in_as_pointers_and_arrive_whole() {
    if !is_installed_or_left_out("git-lfs", "merging large files") {
        return;
    }
    let world = World::new();
    world.sh(&world.repo, "git lfs install; git lfs track '*.bin'; git add .; git commit -qm Track");
    let (a, b) = (world.add("a"), world.lane_with("b", "b.bin", "large b"));
    write(a.join("a.bin"), "large a");
    let stored = || world.sh(&world.repo, "find .git/lfs/objects -type f | wc -l");
    let before = stored();
    assert_eq!((world.row("a")["work"].as_str(), stored()), (Some("working"), before));
    world.data(&["merge", "a", "--yes", "--commit", "A"]);
    assert!(world.git(&world.repo, &["show", "main:a.bin"]).contains("oid sha256:"));
    world.data(&["sync", "b"]);
    assert_eq!([read(world.repo.join("a.bin")), read(b.join("a.bin"))], ["large a"; 2]);
}

#[test]
fn a_repository_with_reftables() {
    let world = World::new();
    let made = Outcome::of(world.program("git").args(["clone", "-q", "--ref-format=reftable", ".", "../tables"]));
    if made.status != 0 {
        return eprintln!("this git has no reftables");
    }
    let lane: std::path::PathBuf = world.data(&["add", "a", "--repo", "../tables"])["cwd"].as_str().unwrap().into();
    world.work_in(&lane);
    world.data(&["merge", "a", "--yes", "--squash", "--commit", "All"]);
    assert_eq!(world.git(&world.home.join("tables"), &["log", "--format=%s"]), "All\nFirst");
}

#[test]
fn a_squash_credits_every_author() {
    let world = World::new();
    let lane = world.lane_with("a", "a", "");
    world.sh(&lane, "touch b; git add b; git commit -qm B --author='Zoë <zoe@example.com>'");
    world.data(&["merge", "a", "--yes", "--squash", "--commit", "Both"]);
    assert_eq!(
        world.git(&world.repo, &["log", "-1", "--format=%an: %B"]),
        "Test: Both\n\nCo-authored-by: Zoë <zoe@example.com>"
    );
}
