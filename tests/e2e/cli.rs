//! What holds for every command: exit statuses, JSON, settings, and text that cannot drive a terminal.

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn json_is_one_document_of_one_shape_and_words_go_to_stderr() {
    let world = World::new();
    let document = |args| serde_json::from_str::<Value>(&world.json(args).stdout).unwrap();
    assert_eq!(document(&["list"]), json!({"ok": true, "data": []}));
    for args in [&["show", "x"][..], &["no-such-verb"], &["set", "x"], &["logs", "--tail", "many"]] {
        let failure = document(args);
        assert!(
            failure["ok"] == false
                && ["code", "message", "hint", "details"].iter().all(|key| failure["error"].get(key).is_some())
        );
        let words = world.ctl(args);
        assert_eq!((words.status, &*words.stdout), (if args[0] == "show" { 1 } else { 2 }, ""));
        assert!(words.stderr.starts_with("error:"), "{}", words.stderr);
    }
}

#[test]
fn a_root_that_cannot_be_made_means_no_daemon() {
    let world = World::new();
    let mut list = world.command(&["--json", "list"]);
    assert_mentions(
        &Outcome::of(list.env("LANES_ROOT", world.repo.join("index.html/x"))).error("ENODAEMON", 4),
        "index.html",
    );
}

#[test]
fn the_callers_setting_wins_over_the_file_and_is_not_remembered() {
    let world = World::new();
    write(world.root.join("config.toml"), "LANE_BRANCH_PREFIX = 'file/'");
    let first = Outcome::of(world.command(&["--json", "add", "a"]).env("LANE_BRANCH_PREFIX", "mine/")).data();
    assert_eq!([&first["branch"], &world.data(&["add", "b"])["branch"]], ["mine/a", "file/b"]);
    Outcome::of(world.command(&["--json", "add"]).env("LANE_BRANCH_PREFIX", "a b/")).error("ECONFIG", 1);
}

#[test]
fn escape_sequences_in_a_title_branch_or_path_are_shown_as_text() {
    let world = World::new();
    let hostile = "x\u{1b}]0;owned\u{7}\u{9b}2J\r\u{202e}";
    let folder = world.home.join(hostile);
    world.git(&world.home, &["clone", "--quiet", "app", hostile]);
    world.git(&folder, &["switch", "--quiet", "--create", "b\u{9b}2J\u{202e}"]);
    world.data(&["adopt", folder.to_str().unwrap(), "--title", hostile]);
    world.data(&["set", "1", "--stage", hostile, "--notes", hostile]);
    assert_eq!(world.data(&["show", "1"])["title"], hostile);
    let (path, flag) = (folder.to_str().unwrap(), format!("--{hostile}"));
    for args in [
        &["list", "--git"][..],
        &["--json", "list"],
        &["show", "1"],
        &["show", hostile],
        &["up", "1"],
        &["preflight", "remove", "1"],
        &["adopt", path],
        &["add", hostile, "--repo", path],
        &["add", "--dry-run", "--repo", path],
        &["add", "--base", hostile],
        &["add", "--slug", hostile],
        &["forget", "1"],
        &[hostile],
        &["list", &flag],
    ] {
        let Outcome { stdout, stderr, .. } = world.ctl(args);
        let said = stdout + &stderr;
        assert!(
            !said.is_empty() && !said.contains(['\u{1b}', '\u{7}', '\u{9b}', '\r', '\u{202e}']),
            "{args:?}: {said:?}"
        );
    }
}
