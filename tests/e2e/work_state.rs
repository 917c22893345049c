//! The state of the work in `list --git` and `show`, and `remove --merged`.

use serde_json::json;

use crate::support::*;

#[test]
fn a_lane_passes_through_each_state() {
    let world = World::new();
    world.add_origin();
    let lane = world.add("a");
    let upstream = |script: &str| format!("cd ~/app; {script}; git push -q origin main");
    let steps = [
        ("true".into(), "empty", [0, 0, 0, 0]),
        (upstream("echo 1 >other; git add .; git commit -qm Other"), "empty", [0, 1, 0, 0]),
        ("git merge -q origin/main".into(), "empty", [0, 0, 0, 0]),
        ("printf 'x\\ny\\n' >new; echo bye >index.html".into(), "working", [0, 0, 3, 1]),
        ("git add .; git commit -qm Work".into(), "ready", [1, 0, 3, 1]),
        ("git push -q origin HEAD".into(), "pushed", [1, 0, 3, 1]),
        (upstream("echo hi >index.html; git commit -qam Greet"), "conflicts", [1, 1, 3, 1]),
        ("! git rebase -q origin/main".into(), "rebasing", [0, 0, 6, 0]),
        ("git rebase --abort".into(), "conflicts", [1, 1, 3, 1]),
        (
            upstream(
                "echo hello >index.html; git commit -qam Back; git merge -q --squash feat/a; git commit -qm Squash",
            ),
            "merged",
            [1, 3, 0, 0],
        ),
        ("echo more >>new; git commit -qam More".into(), "ready", [2, 3, 1, 0]),
    ];
    for (script, work, numbers) in steps {
        let script: String = script;
        world.sh(&lane, &script);
        let row = world.row("a");
        let found = ["ahead", "behind", "added", "deleted"].map(|name| row[name].clone());
        assert_eq!((&row["work"], json!(found)), (&json!(work), json!(numbers)), "after {script}: {row}");
    }
}

#[test]
fn a_lane_that_was_fast_forwarded_in_is_merged_and_after_a_reset_empty() {
    let world = World::new();
    world.lane_with("a", "a", "a\n");
    world.git(&world.repo, &["merge", "--quiet", "feat/a"]);
    assert_eq!(world.row("a")["work"], "merged");
    world.data(&["reset", "a", "--yes"]);
    assert_eq!(world.row("a")["work"], "empty");
}

#[test]
fn conflicts_are_those_of_a_real_merge_with_uncommitted_work() {
    let world = World::new();
    world.change(&world.repo, "list", "1\n2\n3\n4\n5\n6\n7\n");
    world.lane_with("top", "list", "one\n2\n3\n4\n5\n6\n7\n");
    let bottom = world.lane_with("bottom", "list", "1\n2\n3\n4\n5\n6\nseven\n");
    let other = world.add("other");
    let with = || ["top", "bottom", "other"].map(|slug| world.row(slug)["conflicts_with"].clone());
    assert_eq!(json!(with()), json!([[], [], []]));

    write(bottom.join("list"), "uno\n2\n3\n4\n5\n6\nseven\n");
    assert_eq!(json!(with()), json!([[2], [1], []]));
    assert_eq!(world.data(&["show", "top"])["conflicts"], json!([{ "with": 2, "files": ["list"] }]));
    assert!(world.ctl(&["show", "top"]).succeeded().contains("with lane 2 in list"));

    world.git(&bottom, &["checkout", "list"]);
    write(bottom.join("untracked"), "a file");
    write(other.join("untracked/inside"), "in a folder");
    assert_eq!(json!(with()), json!([[], [3], [2]]));
}

#[test]
fn two_lanes_do_not_conflict_over_what_the_base_did_between_their_forks() {
    let world = World::new();
    let text = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";
    world.change(&world.repo, "old", text);
    world.lane_with("early", "index.html", "early\n");
    world.lane_with("before-the-move", "old", &text.replace('1', "one"));
    world.change(&world.repo, "index.html", "main\n");
    world.sh(&world.repo, "git mv old new; git commit -qm Move");
    world.lane_with("late", "new", &text.replace('1', "uno"));
    assert_eq!(world.row("early")["conflicts"], json!([{ "with": null, "files": ["index.html"] }]));
    assert_eq!(world.row("late")["conflicts"], json!([{ "with": 2, "files": ["new"] }]));
}

#[test]
fn looking_leaves_nothing_in_the_repository_or_the_lanes() {
    let world = World::new().without_spares();
    let lanes = [world.add("a"), world.add("b")];
    world.change(&world.repo, "other", "moves the base");
    for (number, lane) in lanes.iter().enumerate() {
        write(lane.join("index.html"), format!("edit {number}\n"));
        write(lane.join("new"), format!("new {number}\n"));
    }
    std::fs::File::create(lanes[0].join("dump")).unwrap().set_len(200 << 20).unwrap();
    let files = || world.sh(&world.repo, "find .git -type f | sort | xargs cksum");
    let before = files();
    assert_eq!(world.row("a")["conflicts"], json!([{ "with": 2, "files": ["index.html", "new"] }]));
    assert!(world.ctl(&["diff", "a"]).succeeded().contains("Binary files /dev/null and b/dump differ"));
    assert_eq!(files(), before);

    lanes.iter().for_each(|lane| drop(world.force("reset", lane)));
    world.data(&["daemon", "restart"]);
    assert!(!world.root.join(".state/scratch").exists());
}

#[test]
fn only_lanes_that_overlap_and_have_changed_are_merged() {
    let world = World::new();
    let git = which::which("git").unwrap();
    let spy =
        format!(r#"case "$*" in *merge-tree*) tee -a ~/merges | {0} "$@" ;; *) exec {0} "$@" ;; esac"#, git.display());
    write_script(world.home.join("bin/git"), &spy);
    let lanes = ["a", "b", "c"].map(|slug| world.lane_with(slug, "shared", slug));
    ["d", "e"].iter().for_each(|slug| drop(world.lane_with(slug, slug, slug)));
    let merges_of_a_list = || {
        write(world.home.join("merges"), "");
        Outcome::of(world.command(&["list", "--git"]).env("PATH", world.path_with_stand_ins())).succeeded();
        read(world.home.join("merges")).lines().count()
    };
    assert_eq!([merges_of_a_list(), merges_of_a_list()], [3, 0]);
    write(lanes[0].join("shared"), "again");
    assert_eq!(merges_of_a_list(), 2);
    // Each of the five is merged with the new base, and no two with each other.
    world.change(&world.repo, "elsewhere", "");
    assert_eq!(merges_of_a_list(), 5);
}

#[test]
fn remove_merged_takes_only_the_merged_lanes_after_one_question() {
    let world = World::new();
    ["squashed", "picked", "open"].iter().for_each(|slug| drop(world.lane_with(slug, slug, slug)));
    world.add("empty");
    assert_eq!(world.data(&["remove", "--merged"])["lanes"], json!([]));
    world.sh(&world.repo, "git merge -q --squash feat/squashed; git commit -qm Squash; git cherry-pick feat/picked");

    let question = world.json(&["remove", "--merged"]).error("ECONFIRM", 3);
    assert_eq!(question["details"]["lanes"].as_array().unwrap().len(), 2);
    world.json(&["remove", "--merged", "--yes", "--expect", "other"]).error("ESTALE", 3);
    let expect = question["details"]["fingerprint"].as_str().unwrap();
    assert_eq!(
        results(&world.data(&["remove", "--merged", "--yes", "--expect", expect])),
        ["picked removed", "squashed removed"]
    );
    assert_eq!([&world.row("open")["work"], &world.row("empty")["work"]], ["ready", "empty"]);
}
