//! A lane on someone else's commits runs none of their code until the user agrees.

use crate::support::*;

/// The remote has the branch `theirs`. The user trusts the profile, whose hooks run the branch's `tool`.
fn world_with_their_branch() -> World {
    let world = World::new();
    world.profile("", &[("bootstrap", "sh tool"), ("boot", SERVE), ("teardown", "sh tool")]);
    write(world.repo.join("tool"), "");
    world.commit(&world.repo, "Profile");
    world.data(&["trust"]);
    world.git(&world.repo, &["switch", "--quiet", "--create", "theirs"]);
    write(world.repo.join("tool"), "touch ~/ran");
    write(world.repo.join(".env.development"), "SLY=$(id) redis://localhost:1\n");
    world.commit(&world.repo, "Theirs");
    world.git(&world.repo, &["switch", "--quiet", "main"]);
    world.add_origin();
    world.git(&world.repo, &["branch", "--quiet", "-D", "theirs"]);
    write_script(world.repo.join(".git/hooks/post-checkout"), "sh tool");
    world
}

#[test]
fn no_verb_runs_it_until_the_lane_is_trusted() {
    let world = world_with_their_branch();
    assert_eq!(world.data(&["add", "--branch", "theirs"])["review"]["foreign_branch"], "theirs");
    assert_eq!(world.variable("theirs", "SLY"), "ccam://untrusted.ccam.invalid");
    world.json(&["up", "theirs"]).error("EUNTRUSTED", 3);
    world.json(&["hook", "bootstrap", "theirs"]).error("EUNTRUSTED", 3);
    world.data(&["remove", "theirs", "--yes"]);
    world.data(&["undo", "theirs"]);
    world.data(&["remove", "theirs", "--yes"]);
    // The branch is a local one by now.
    world.json(&["add", "--branch", "theirs", "--up"]).error("EUNTRUSTED", 3);
    world.json(&["add", "stacked", "--base", "theirs", "--up"]).error("EUNTRUSTED", 3);
    assert!(!world.home.join("ran").exists());

    world.data(&["trust", "theirs"]);
    world.data(&["up", "theirs"]);
    assert!(world.home.join("ran").exists());
}

#[test]
fn the_trust_option_agrees_at_once() {
    let world = world_with_their_branch();
    assert!(world.data(&["add", "--branch", "theirs", "--trust"])["review"].is_null());
    assert!(world.home.join("ran").exists());
}

#[test]
fn a_person_is_shown_the_new_lines_of_a_profile_and_asked() {
    let world = World::new();
    world.profile("", &[("bootstrap", "echo old")]);
    world.data(&["trust"]);
    world.profile("API_TOKEN=hunter2", &[("bootstrap", "echo old\ntouch ~/ran")]);
    for (answer, is_run) in [("n", false), ("y", true)] {
        let on_terminal = "import pty, sys; pty.spawn(sys.argv[1:])";
        let script = format!("echo {answer} | python3 -c '{on_terminal}' ccamctl add {answer}");
        let screen = Outcome::of(world.program("sh").args(["-c", &script]).env("NO_COLOR", "1")).succeeded();
        assert!(screen.contains("bootstrap.sh:2: touch ~/ran") && screen.contains("API_TOKEN=***"), "{screen}");
        assert!(!screen.contains("echo old") && !screen.contains("hunter2"), "{screen}");
        assert_eq!(world.home.join("ran").exists(), is_run, "{screen}");
    }
    world.assert_no_password_is_stored();
}

#[test]
fn a_colleagues_commits_are_theirs_by_whichever_name_they_are_reached() {
    let world = world_with_their_branch();
    world.data(&["add", "own", "--base", "origin/theirs"]);
    std::fs::remove_file(world.home.join("ran")).unwrap();

    let theirs = ["-c", "core.hooksPath=/dev/null"];
    world.git(&world.repo, &[&theirs[..], &["switch", "--quiet", "--detach", "origin/theirs"]].concat());
    let mut commit = world.program("git");
    commit.args(["commit", "--quiet", "--allow-empty", "--message=More", "--author=Other <other@example.com>"]);
    Outcome::of(commit.env("GIT_COMMITTER_EMAIL", "other@example.com")).succeeded();
    world.git(&world.repo, &["push", "--quiet", "origin", "HEAD:theirs"]);
    world.git(&world.repo, &[&theirs[..], &["switch", "--quiet", "main"]].concat());
    world.json(&["add", "based", "--base", "origin/theirs", "--up"]).error("EUNTRUSTED", 3);
    world.git(&world.repo, &["branch", "--quiet", "copy", "origin/theirs"]);
    world.json(&["add", "--branch", "copy", "--up"]).error("EUNTRUSTED", 3);
    assert!(!world.home.join("ran").exists());
}
