//! `list --git` remembers its counts, and is never stale.

use std::time::{Duration, Instant};

use crate::support::*;

#[test]
fn after_any_change_the_counts_are_those_of_a_full_scan() {
    check_each_change("true");
}

/// The watcher gives up on a lane with a hard link, as it does on one with too many folders.
#[test]
fn the_same_holds_for_a_lane_that_is_not_watched() {
    check_each_change("ln index.html ~/link");
}

fn check_each_change(first_step: &str) {
    let world = World::new();
    world.add_origin();
    write(world.repo.join("src/deep/a"), "a\n");
    world.commit(&world.repo, "More");
    world.git(&world.repo, &["push", "--quiet", "origin", "main"]);
    let lane = world.add("One");
    let steps = [
        (first_step, [0, 0, 0]),
        ("echo b > src/deep/a", [1, 0, 0]),
        ("git checkout -q .", [0, 0, 0]),
        ("mkdir -p new/er", [0, 0, 0]),
        ("touch new/er/x new/er/y.log", [0, 2, 0]),
        ("echo .gitignore > new/.gitignore", [0, 2, 0]),
        ("echo x >> new/.gitignore", [0, 1, 0]),
        ("rm new/.gitignore; touch src/deep/b", [0, 3, 0]),
        ("rm src/deep/b", [0, 2, 0]),
        ("echo '*.log' > ~/app/.git/info/exclude", [0, 1, 0]),
        ("mkdir -p ~/.config/git; echo x > ~/.config/git/ignore", [0, 0, 0]),
        ("git config --global core.excludesFile /dev/null", [0, 1, 0]),
        ("mv src/deep src/moved", [1, 2, 0]),
        ("touch src/moved/z", [1, 3, 0]),
        ("git add -A", [4, 0, 0]),
        ("git commit -qm Work", [0, 0, 1]),
        ("git push -q origin HEAD", [0, 0, 0]),
        ("git update-ref -d refs/remotes/origin/feat/one", [0, 0, 1]),
        ("chmod +x src/moved/z", [1, 0, 1]),
        ("git update-ref refs/heads/feat/one main", [4, 0, 0]),
        ("git reset -q", [1, 3, 0]),
        ("mkdir node_modules; touch node_modules/m", [1, 3, 0]),
        (": > .gitignore", [2, 4, 0]),
        ("touch node_modules/n", [2, 5, 0]),
        ("git config extensions.worktreeConfig true; git config --worktree core.excludesFile ~/own", [2, 5, 0]),
        ("echo n > ~/own", [2, 4, 0]),
        ("git replace HEAD^{tree} $(git mktree </dev/null)", [3, 4, 0]),
    ];
    for (step, expected) in steps {
        Outcome::of(world.program("sh").args(["-c", step]).current_dir(&lane)).succeeded();
        let three =
            |data: &serde_json::Value| ["dirty", "untracked", "unpushed"].map(|name| data[name].as_u64().unwrap());
        // Times of change vouch only for a scan that began a tick of their clock later.
        let later = Instant::now() + Duration::from_millis(15);
        eventually("the clock has ticked", || {
            assert_eq!(three(&world.data(&["list", "--git"])[0]), expected, "after {step}");
            Instant::now() > later
        });
        for _ in 0..2 {
            assert_eq!(three(&world.data(&["list", "--git"])[0]), expected, "after {step}");
        }
        assert_eq!(three(&world.preflight("reset", &lane)), expected, "after {step}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_subscriber_hears_when_the_counts_may_have_changed() {
    let world = World::new();
    let lane = world.add("One");
    for change in ["touch new", "git add new", "git commit -qm New", "git branch keep"] {
        let mut subscriber = Script::connect(&world);
        subscriber.ask(r#"{"op":"events","git":true}"#);
        world.data(&["list", "--git"]);
        Outcome::of(world.program("sh").args(["-c", change]).current_dir(&lane)).succeeded();
        assert_eq!(subscriber.line()["event"], "git_changed", "{change}");
    }
}

#[test]
fn an_edit_through_a_link_outside_the_lane_is_counted() {
    let world = World::new();
    let (lane, outside) = (world.add("One"), world.home.join("outside"));
    std::fs::hard_link(lane.join(".gitignore"), &outside).unwrap();
    assert_eq!(world.data(&["list", "--git"])[0]["dirty"], 0);
    write(&outside, "edited");
    assert_eq!(world.data(&["list", "--git"])[0]["dirty"], 1);
}
