//! `agent install|uninstall`, and the hooks that it writes, run as each agent runs them.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use serde_json::json;

use crate::support::*;

#[test]
fn install_then_uninstall_leaves_the_file_its_link_and_its_mode_as_they_were() {
    let world = World::new();
    let theirs = json!({ "z": 1, "hooks": { "Stop": [{ "hooks": [{ "command": "say done" }] }], "X": [] }, "a": "é" });
    let original = format!("\u{feff}{theirs:#}\n").replace("  ", "\t").replace('\n', "\r\n");
    let (real, link) = (world.home.join("dotfiles/claude.json"), world.home.join("config/settings.json"));
    write(&real, &original);
    set_mode(&real, 0o640);
    std::fs::create_dir(world.home.join("config")).unwrap();
    symlink("../dotfiles/claude.json", &link).unwrap();
    let run = |verb: &[&str], root: &Path| {
        let mut command = world.command(&["--json", "agent"]);
        command.args(verb).env("CLAUDE_CONFIG_DIR", link.parent().unwrap()).env("LANES_ROOT", root);
        Outcome::of(&mut command).data()["changed"].take()
    };
    let default = world.home.join("ccam-lanes");
    std::fs::create_dir_all(&default).unwrap();
    assert_eq!(run(&["install", "claude"], &default), true);
    let for_one_root = read(&real);
    assert!(!for_one_root.contains("--root"));
    assert_eq!(run(&["install", "claude", "--worktrees"], &world.root), true);
    assert_eq!(run(&["install", "claude"], &world.root), false);
    assert_eq!(settings(&real)["hooks"]["Stop"].as_array().unwrap().len(), 3);
    assert_eq!(run(&["uninstall", "claude"], &world.root), true);
    assert_eq!(read(&real), for_one_root);
    assert_eq!([run(&["uninstall", "claude"], &default), run(&["uninstall", "claude"], &default)], [true, false]);
    assert_eq!(read(&real), original);
    assert!(link.is_symlink() && real.metadata().unwrap().permissions().mode() & 0o777 == 0o640);
}

#[test]
fn install_then_uninstall_keeps_every_byte() {
    let world = World::new();
    let file = world.home.join(".claude/settings.json");
    for text in [
        "{}",
        "{ }\n",
        r#"{"hooks":{}}"#,
        r#"{"hooks":{"Stop":[]}}"#,
        "{\n  \"hooks\": {\n    \"Stop\": [\n    ]\n  }\n}\n",
        r#"{ "a": [1, 2], "b": 1.50, "c": "\u00e9\/,]", "d": 12345678901234567890123}"#,
        r#"{"hooks":1,"hooks":{"Stop":[ {"hooks":[{"command":"x","timeout":1e1}]} ]},"z":null}"#,
    ] {
        write(&file, text);
        assert_eq!(world.data(&["agent", "install", "claude"])["installed"], true, "{text}");
        world.data(&["agent", "uninstall", "claude"]);
        assert_eq!(read(&file), text);
    }
}

#[test]
fn hooks_for_a_root_that_is_gone_are_replaced_or_removed() {
    let world = World::new();
    let (file, old) = (world.home.join(".claude/settings.json"), world.home.join("old-root"));
    let leave_behind = |verbs: &[&[&str]]| {
        std::fs::create_dir_all(&old).unwrap();
        let install = ["agent", "install", "claude", "--worktrees"];
        Outcome::of(world.command(&install).env("LANES_ROOT", &old)).succeeded();
        verbs.iter().for_each(|verb| drop(world.data(verb)));
        std::fs::remove_dir_all(&old).unwrap();
    };
    let install = &["agent", "install", "claude"][..];
    for meanwhile in [&[][..], &[install]] {
        leave_behind(meanwhile);
        world.data(install);
        let hooks = settings(&file)["hooks"].take();
        assert_eq!(["Stop", "WorktreeCreate"].map(|event| hooks[event].as_array().unwrap().len()), [1, 1]);
        assert!(!read(&file).contains("old-root"));
        world.data(&["agent", "uninstall", "claude"]);
    }
    leave_behind(&[]);
    world.data(&["agent", "uninstall", "claude"]);
    assert_eq!(read(&file), "{}\n");
}

#[test]
fn settings_that_we_cannot_extend_are_refused_untouched() {
    let world = World::new();
    let file = world.home.join(".claude/settings.json");
    let rival = r#"{"hooks":{"WorktreeCreate":[{"hooks":[{"command":"mine"}]}]}}"#;
    for text in ["{ // mine\n}", "[]", r#"{"hooks":[]}"#, r#"{"hooks":{"Stop":1}}"#, rival] {
        write(&file, text);
        world.json(&["agent", "install", "claude", "--worktrees"]).error("ECONFIG", 1);
        assert_eq!(read(&file), text);
    }
    world.json(&["agent", "install", "codex", "--worktrees"]).error("EUSAGE", 2);
}

#[test]
fn project_settings_go_in_the_main_checkout_even_from_a_lane() {
    let world = World::new();
    let lane = world.add("Work");
    Outcome::of(world.command(&["agent", "install", "claude", "--project"]).current_dir(lane)).succeeded();
    assert!(settings(world.repo.join(".claude/settings.local.json"))["hooks"]["Stop"].is_array());
    assert!(!world.home.join(".claude").exists());
}

#[test]
fn the_codex_hook_finds_an_oddly_named_root_and_the_agents_pid() {
    let mut world = World::new();
    world.root = world.home.join("it's $HOME");
    let (agent, home) = (world.agent("t1", &world.add("Work")), world.home.join("codex"));
    Outcome::of(world.command(&["agent", "install", "codex"]).env("CODEX_HOME", &home)).succeeded();
    let handler = settings(home.join("hooks.json"))["hooks"]["PreToolUse"][0]["hooks"][0].take();
    let mut shell = world.program("sh");
    shell.args(["-c", handler["command"].as_str().unwrap()]).env_remove("LANES_ROOT");
    feed(&mut shell, agent.payload("PreToolUse", json!({}))).succeeded();
    let session = world.data(&["sessions", "work"])[0].take();
    assert_eq!(json!([session["agent"], session["pid"]]), json!(["codex", std::process::id()]));
}

#[test]
fn project_settings_go_in_this_checkout_wherever_its_git_directory_lies_or_git_is_pointed() {
    let world = World::new();
    world.git(&world.home, &["clone", "--quiet", "app", "other"]);
    world.git(&world.repo, &["init", "--quiet", "--separate-git-dir", "../store"]);
    world.add("Work");
    let mut install = world.command(&["--json", "agent", "install", "claude", "--project"]);
    let file = Outcome::of(install.env("GIT_DIR", world.home.join("other/.git"))).data()["file"].take();
    assert_eq!(file, world.repo.join(".claude/settings.local.json").to_str().unwrap());
}
