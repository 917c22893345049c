//! `doctor`.

use serde_json::Value;

use crate::support::*;

fn verdicts(checks: &Value, name: &str) -> Vec<String> {
    let named = checks.as_array().unwrap().iter().filter(|check| check["name"] == name);
    named
        .inspect(|check| assert_eq!(check["verdict"] == "ok", check["fix"].is_null(), "{check}"))
        .map(|check| check["verdict"].as_str().unwrap().into())
        .collect()
}

#[test]
fn optional_parts_that_are_absent_are_no_failure() {
    let checks = World::new().data(&["doctor"]);
    let names = ["daemon", "git", "disk", "leftovers", "profile", "service", "claude", "codex"];
    assert_eq!(
        names.map(|name| verdicts(&checks, name).concat()),
        ["ok", "ok", "ok", "ok", "absent", "absent", "absent", "absent"]
    );
}

#[test]
fn leftovers_are_warnings_with_their_fixes() {
    let world = World::new();
    std::fs::remove_dir_all(world.add("Gone")).unwrap();
    write(world.root.join("stray/file"), "");
    assert_eq!(verdicts(&world.data(&["doctor"]), "leftovers"), ["warning", "warning"]);
    let printed = world.ctl(&["doctor"]).succeeded();
    assert!(printed.contains("ccamctl remove 1") && printed.contains("lanes/stray"), "{printed}");
}

#[test]
fn what_is_broken_fails_it_and_the_rest_is_still_checked() {
    let world = World::new();
    world.profile("HOOK_TIMEOUT=soon", &[]);
    std::fs::remove_file(world.add("Cut off").join(".git")).unwrap();
    let checks = world.json(&["doctor"]).error("EBROKEN", 1)["details"]["checks"].clone();
    assert_eq!(["profile", "lanes", "git"].map(|name| verdicts(&checks, name).concat()), ["broken", "broken", "ok"]);

    world.profile(&format!("DATABASE=postgres://me@127.0.0.1:{}", world.port_base + 9), &[("boot", SERVE)]);
    world.ctl(&["trust"]).succeeded();
    assert_eq!(verdicts(&world.json(&["doctor"]).error("EBROKEN", 1)["details"]["checks"], "postgresql"), ["broken"]);

    write(world.root.join("config.toml"), "nonsense");
    let checks = world.json(&["doctor"]).error("EBROKEN", 1)["details"]["checks"].clone();
    write(world.root.join("config.toml"), "");
    assert_eq!(["settings", "claude"].map(|name| verdicts(&checks, name).concat()), ["broken", "absent"]);
}

#[test]
fn hooks_that_cannot_run_are_reported_with_the_cause() {
    let world = World::new();
    let file = world.home.join(".claude/settings.json");
    write(&file, r#"{"disableAllHooks": true}"#);
    assert!(world.ctl(&["agent", "install", "claude"]).stderr.contains("disableAllHooks"));
    assert_eq!(verdicts(&world.data(&["doctor"]), "claude"), ["warning"]);

    write(&file, read(&file).replace("true", "false").replace("/ccamctl\"", "/moved/ccamctl\""));
    let checks = world.json(&["doctor"]).error("EBROKEN", 1)["details"]["checks"].clone();
    assert_eq!(verdicts(&checks, "claude"), ["broken"]);
    assert!(checks.to_string().contains("/moved/ccamctl"), "{checks}");
    world.data(&["agent", "install", "claude"]);
    assert_eq!(verdicts(&world.data(&["doctor"]), "claude"), ["ok"]);
}
