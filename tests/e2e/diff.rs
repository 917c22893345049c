//! `diff`.

use crate::support::*;

#[test]
fn it_shows_commits_edits_and_untracked_files_and_nothing_of_the_base() {
    let world = World::new();
    let lane = world.add("a");
    world.work_in(&lane);
    world.change(&world.repo, "of-the-base", "newer");
    let before = world.snapshot(&lane);

    let names = world.ctl(&["diff", "a", "--", "--name-status"]).succeeded();
    assert_eq!(names, "A\tcommitted.txt\nM\tindex.html\nA\tnew/notes.txt");
    let inside = Outcome::of(world.command(&["diff", "--", "--name-only", "--", "."]).current_dir(lane.join("new")));
    assert_eq!(inside.succeeded(), "new/notes.txt");
    assert_mentions(&world.data(&["diff", "a"])["patch"], "+unstaged");
    assert_eq!(world.ctl(&["diff", "a", "--", "--quiet"]).status, 1);
    assert_eq!(world.snapshot(&lane), before);
}

#[test]
fn the_users_own_diff_program_gets_the_files_even_if_the_lane_changes_meanwhile() {
    let world = World::new();
    let lane = world.add("a");
    write(lane.join("1"), "first\n");
    write(lane.join("2"), "second\n");
    write_script(
        world.home.join("differ"),
        r#"cat "$5"; echo changed >2; env -u GIT_OBJECT_DIRECTORY ccamctl list --git >/dev/null"#,
    );
    world.git(&world.repo, &["config", "diff.external", world.home.join("differ").to_str().unwrap()]);
    assert_eq!(world.ctl(&["diff", "a"]).succeeded(), "first\nsecond");
}
