//! `reset` for the next piece of work: `--title`, `--slug` and `--up`.

use crate::support::*;

#[test]
fn a_title_gives_a_free_slug_and_undo_brings_back_the_old_names() {
    let world = World::new();
    world.add("Fix login");
    world.add("Next task");
    world.git(&world.repo, &["branch", "feat/next-task-2"]);
    let names = |args: &[&str]| {
        let lane = world.data(args);
        ["title", "slug", "branch"].map(|key| lane[key].as_str().unwrap().to_owned())
    };
    assert_eq!(names(&["reset", "1", "-y", "--title", "Next task"]), ["Next task", "next-task-3", "feat/next-task-3"]);
    assert_eq!(names(&["undo", "u1"]), ["Fix login", "fix-login", "feat/fix-login"]);
    assert_eq!(names(&["reset", "1", "-y"]), ["Fix login", "fix-login", "feat/fix-login"]);
    assert_eq!(names(&["reset", "1", "-y", "--slug", "b"]), ["b", "b", "feat/b"]);
    assert_eq!(names(&["reset", "1", "-y", "--slug", "c", "--title", "Sea"]), ["Sea", "c", "feat/c"]);
    world.json(&["reset", "1", "-y", "--slug", "next-task-2"]).error("EEXISTS", 1);
    world.json(&["reset", "1", "-y", "--title", " "]).error("EUSAGE", 2);
}

#[test]
fn the_new_title_survives_a_crash() {
    let world = World::new();
    world.add("fix");
    assert_eq!(world.killed_at("reset:journalled", &["reset", "1", "-y", "--title", "Next task"]), None);
    assert_eq!(world.data(&["show", "next-task"])["title"], "Next task");
}

#[test]
fn the_stack_comes_up_when_asked_and_is_otherwise_said_to_be_stopped() {
    let world = World::new();
    world.profile("", &[("boot", SERVE)]);
    world.add("fix");
    let said = world.ctl(&["reset", "1", "-y", "--title", "Next", "--up"]).succeeded();
    let port = world.port("next", "web");
    assert!(said.contains(&format!("http://next.localhost:{port}")) && is_listening(port), "{said}");
    assert_eq!(world.data(&["show", "1"])["stack"], "up");
    assert_mentions(&world.data(&["reset", "1", "-y"])["notices"], "`ccamctl up 1` starts it");
    assert!(!world.data(&["reset", "1", "-y"])["notices"].to_string().contains("starts it"));
}

#[test]
fn a_new_branch_is_not_advised_to_someone_who_asked_for_one() {
    let world = World::new();
    world.add_origin();
    world.git(&world.add("fix"), &["push", "--quiet", "origin", "HEAD"]);
    let findings = |args: &[&str]| world.json(args).error("ECONFIRM", 3)["details"]["findings"].to_string();
    assert!(findings(&["reset", "fix"]).contains("--slug"));
    assert!(!findings(&["reset", "fix", "--slug", "next"]).contains("--slug"));
}
