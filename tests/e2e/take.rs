//! `add --take`.

use crate::support::*;

fn checkout_with_work() -> World {
    let world = World::new();
    world.add_origin();
    ["gone", "moved", "crlf"].iter().for_each(|file| drop(world.change(&world.repo, file, file)));
    world.work_in(&world.repo);
    world.sh(
        &world.repo,
        r#"echo 'crlf text' >.git/info/attributes; printf 'a\r\n' >crlf; rm gone; git mv moved there; ln -s there link
        echo secret >key; chmod 600 key; echo meant >meant; git add -N meant"#,
    );
    world
}

#[track_caller]
fn assert_is_clean(world: &World) {
    assert_eq!(world.git(&world.repo, &["status", "--porcelain", "--ignored"]), "!! .env");
}

#[test]
fn the_work_moves_byte_for_byte_staged_as_it_was_and_undo_puts_it_back() {
    let world = checkout_with_work();
    let before = world.snapshot(&world.repo);
    let lane: std::path::PathBuf = world.data(&["add", "a", "--take"])["cwd"].as_str().unwrap().into();
    assert_is_clean(&world);
    let mut taken = world.snapshot(&lane);
    taken.files.insert(".env".into(), before.files[std::path::Path::new(".env")].clone());
    assert_eq!((&taken.files, &taken.index), (&before.files, &before.index));

    world.force("remove", &lane);
    world.prune();
    write(world.repo.join("index.html"), "newer");
    assert_ne!(world.ctl(&["undo", "u1"]).status, 0);
    assert_eq!(world.git(&world.repo, &["status", "--porcelain"]), " M index.html");
    world.git(&world.repo, &["checkout", "."]);
    assert_eq!(results(&world.data(&["undo", "u1"])), ["a restored"]);
    assert_eq!(world.snapshot(&world.repo), before);
}

#[test]
fn after_a_kill_at_any_step_the_work_is_where_it_was_or_has_moved_whole() {
    for step in 1.. {
        let world = checkout_with_work();
        let before = world.snapshot(&world.repo);
        world.restart_with_fault(&format!("kill@{step}"));
        world.ctl(&["add", "a", "--take"]);
        if !read(world.root.join(".state/ccamd.log")).contains("injected fault") {
            return assert!(step > 10);
        }
        eprintln!("kill, step {step}");
        if let Some(record) = world.records().first() {
            assert_is_clean(&world);
            assert_eq!(world.snapshot(&world.root.join("app__a")).index, before.index);
            world.data(&["undo", record["id"].as_str().unwrap()]);
        }
        assert_eq!(world.snapshot(&world.repo), before);
    }
}

#[test]
fn an_edit_or_a_commit_during_the_move_leaves_the_checkout_alone() {
    for script in ["echo newer >index.html", "git commit -qam Newer"] {
        let world = checkout_with_work();
        let pause = world.pause_at("take:saved");
        let add = world.background(&["add", "a", "--take"]);
        pause.await_arrival();
        world.sh(&world.repo, script);
        let before = world.snapshot(&world.repo);
        drop(pause);
        assert_ne!(add.finish().status, 0);
        assert_eq!(world.snapshot(&world.repo), before);
    }
}

#[test]
fn a_profile_that_was_never_committed_and_another_repository_stay() {
    let world = World::new();
    world.profile("", &[]);
    world.sh(&world.repo, "git init -q vendor; touch vendor/theirs");
    assert_mentions(&world.data(&["add", "a", "--take"])["notices"], "no uncommitted work");
    write(world.repo.join("mine"), "");
    world.data(&["add", "b", "--take"]);
    assert_eq!(world.git(&world.repo, &["status", "--porcelain"]), "?? .ccam/\n?? vendor/");
    assert!(world.repo.join("vendor/theirs").exists());
}

#[test]
fn a_checkout_in_the_middle_of_a_merge_is_refused_before_there_is_a_lane() {
    let world = World::new();
    world.sh(
        &world.repo,
        "git switch -qc other; git commit -qm Other --allow-empty; git switch -q main
        git merge --no-ff --no-commit other",
    );
    world.json(&["add", "a", "--take"]).error("EBLOCKED", 3);
    assert_eq!(world.data(&["list"]), serde_json::json!([]));
}
