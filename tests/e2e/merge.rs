//! `merge`: who goes in, what is tested, and `undo`.

use serde_json::json;

use crate::support::*;

#[test]
fn of_five_lanes_those_that_can_go_in_do_and_undo_takes_the_last_one_back_out() {
    let world = World::with_tests(SUITE);
    world.lane_with("first", "index.html", "one\n");
    let same_line = world.lane_with("same-line", "index.html", "two\n");
    let breaks = world.lane_with("breaks", "bad", "");
    world.lane_with("below", "api", "1\n");
    let above = world.stack_on("below", "above");
    world.change(&above, "api", "2\n");
    let slugs = ["first", "same-line", "breaks", "below", "above"];
    let of_each = |field: &str| json!(slugs.map(|slug| world.row(slug)[field].clone()));
    assert_eq!(of_each("conflicts_with"), json!([[2], [1], [], [], []]));
    assert_eq!(of_each("stacked_on"), json!([null, null, null, null, 4]));
    world.json(&["test", "--all"]).error("ETESTS", 1);
    assert_eq!(of_each("tests"), json!(["passed", "passed", "failed", "passed", "passed"]));
    let before = [&same_line, &breaks, &above].map(|lane| world.snapshot(lane));

    let failure =
        world.json(&["merge", "first", "same-line", "breaks", "above", "below", "--yes"]).error("ECONFLICT", 1);
    let lanes = &failure["details"]["lanes"];
    assert_eq!(
        results(&failure["details"]),
        ["first merged", "same-line ECONFLICT", "breaks ETESTS", "below merged", "above merged"]
    );
    assert_eq!([&lanes[1]["files"], &lanes[2]["lines"]], [&json!(["index.html"]), &json!(["1 test failed"])]);
    assert_mentions(&lanes[1]["message"], "lane 1 (first)");
    assert_eq!(world.history(), ["Change api", "Change api", "Change index.html", "Add a profile", "First"]);
    assert_eq!(read(world.repo.join("api")), "2\n");
    assert_eq!(of_each("work"), json!([null, "conflicts", "ready", null, null]));
    assert_eq!([&same_line, &breaks].map(|lane| world.snapshot(lane)), before[..2]);
    assert_eq!(world.records().len(), 3);

    assert_mentions(&world.json(&["undo"]).error("ECONFIRM", 3)["message"], "takes 1 commit off main");
    world.prune();
    world.data(&["undo", "--yes"]);
    assert_eq!(world.snapshot(&above), before[2]);
    assert_eq!(
        (read(world.repo.join("api")), world.git(&world.repo, &["status", "--porcelain"])),
        ("1\n".into(), "".into())
    );
    assert_eq!(results(&world.data(&["merge", "above", "--yes"])), ["above merged"]);
    assert_eq!(world.history().len(), 5);
}

#[test]
fn lanes_are_tested_together_once_and_content_that_has_passed_is_not_tested_again() {
    let world = World::with_tests(SUITE);
    ["a", "b", "c"].iter().for_each(|slug| drop(world.lane_with(slug, slug, slug)));
    world.data(&["merge", "a", "b", "c", "--yes"]);
    assert!(world.test_runs() == 1 && read(world.home.join("runs")).starts_with("merge-"));

    let tested = world.lane_with("d", "d", "d");
    let head = world.tip(&tested, "HEAD");
    world.data(&["test", "d"]);
    world.data(&["merge", "d", "--yes"]);
    assert_eq!((world.test_runs(), world.tip(&world.repo, "HEAD")), (2, head));
    assert_eq!(world.data(&["list"]), json!([]));
    assert_eq!(world.git(&world.repo, &["branch", "--format=%(refname:short)"]), "main");
}

#[test]
fn of_two_that_fail_only_together_the_second_stays_out_and_frees_its_rival() {
    let world = World::with_tests(SUITE);
    world.lane_with("oil", "oil", "");
    world.change(&world.lane_with("water", "water", ""), "index.html", "wet\n");
    world.lane_with("rival", "index.html", "dry\n");
    let failure = world.json(&["merge", "oil", "water", "rival", "--yes"]).error("ETESTS", 1);
    assert_eq!(results(&failure["details"]), ["oil merged", "water ETESTS", "rival merged"]);
}

#[test]
fn a_lane_cannot_choose_the_test_that_it_is_judged_by() {
    let world = World::with_tests(SUITE);
    let lane = world.lane_with("a", "bad", "");
    world.change(&lane, ".ccam/profile/test.sh", "true\n");
    world.data(&["trust", "a"]);
    world.data(&["test", "a"]);
    world.json(&["merge", "a", "--yes"]).error("ETESTS", 1);
    world.sh(&lane, "git rm -qr .ccam; git commit -qm 'Drop the profile'");
    world.json(&["merge", "a", "--yes"]).error("ETESTS", 1);
    let runs = world.test_runs();
    assert_eq!(results(&world.data(&["merge", "a", "--yes", "--no-test"])), ["a merged"]);
    assert_eq!(world.test_runs(), runs);
}

#[test]
fn the_tests_have_the_set_up_of_a_lane_and_run_only_if_trusted() {
    let world = World::new();
    write(world.repo.join(".git/info/exclude"), ".ccam\n");
    world.profile(
        "",
        &[("bootstrap", r#"echo "$WEB_PORT" >.env"#), ("test", r#"[ "$(cat .env)" = "$WEB_PORT" ] && [ -e a ]"#)],
    );
    world.lane_with("a", "a", "");
    world.json(&["merge", "a", "--yes"]).error("EUNTRUSTED", 3);
    assert_eq!(world.history(), ["First"]);
    world.data(&["trust"]);
    assert_eq!(results(&world.data(&["merge", "a", "--yes"])), ["a merged"]);
}

#[test]
fn it_is_confirmed_and_uncommitted_work_goes_in_only_with_commit() {
    let world = World::with_tests(SUITE);
    let lane = world.add("a");
    world.work_in(&lane);
    write(lane.join("bad"), "");
    let before = world.snapshot(&lane);
    world.json(&["merge", "a", "--yes"]).error("EBLOCKED", 3);
    let question = world.json(&["merge", "a", "--commit", "Rest"]).error("ECONFIRM", 3);
    assert_mentions(&question["details"]["lanes"][0]["plan"], "1 commit and its uncommitted work into main");
    world.json(&["merge", "a", "--commit", "Rest", "--yes"]).error("ETESTS", 1);
    assert_eq!(world.snapshot(&lane), before);

    std::fs::remove_file(lane.join("bad")).unwrap();
    let before = world.snapshot(&lane);
    let shown = &question["details"]["fingerprint"];
    let stale = json!({ "op": "merge", "lanes": [1], "commit": "Rest", "confirm": true, "expect": shown });
    assert_eq!(Script::connect(&world).ask(stale.to_string())["error"]["code"], "ESTALE");
    world.data(&["merge", "a", "--commit", "Rest", "--yes"]);
    assert_eq!(world.history()[..2], ["Rest", "Work"]);
    assert_eq!((read(world.repo.join("index.html")), world.repo.join(".env").exists()), ("unstaged".into(), false));
    world.data(&["undo", "a", "--yes"]);
    assert_eq!(world.snapshot(&lane), before);
    assert_eq!(read(world.repo.join("index.html")), "hello\n");
}

#[test]
fn a_busy_agent_blocks_it_an_idle_one_does_not_and_the_lanes_own_agent_keeps_its_lane() {
    let world = World::new();
    let [idle, own] = ["idle", "own"].map(|slug| world.lane_with(slug, slug, ""));
    let agents = [world.agent("s1", &idle), world.agent("s2", &own)];
    agents.iter().for_each(|agent| agent.says(&["SessionStart", "UserPromptSubmit"]));
    world.json(&["merge", "idle", "--yes"]).error("EBLOCKED", 3);
    agents[0].says(&["Stop"]);
    world.data(&["merge", "idle", "--yes"]);

    write(own.join("more"), "");
    let mut merge = world.command(&["--json", "merge", "--yes", "--commit", "More"]);
    assert_mentions(&Outcome::of(merge.current_dir(&own).env("CLAUDE_CODE_SESSION_ID", "s2")).data(), "kept");
    assert_eq!((idle.exists(), &world.row("own")["work"]), (false, &json!("merged")));

    world.change(&own, "own", "the next step");
    agents[1].says(&["Stop"]);
    world.data(&["merge", "own", "--yes", "--keep"]);
    assert_eq!(world.history(), ["Change own", "More", "Change own", "Change idle", "First"]);
    world.data(&["undo", "own", "--yes", "--force"]);
    assert_eq!((world.history().len(), &world.row("own")["work"]), (4, &json!("ready")));
}

#[test]
fn the_users_work_in_their_checkout_is_never_overwritten_and_does_not_stop_other_lanes() {
    let world = World::new();
    for (slug, file) in [("edited", "index.html"), ("untracked", "notes/new"), ("ignored", ".env"), ("fine", "fine")] {
        world.lane_with(slug, file, "the lane's");
    }
    world.sh(
        &world.repo,
        "echo mine | tee index.html notes .env staged; git add staged; git config merge.autoStash true",
    );
    let status = || world.git(&world.repo, &["status", "--porcelain", "--ignored"]);
    let before = status();
    world.json(&["merge", "ignored", "--yes"]).error("EBLOCKED", 3);
    let failure = world.json(&["merge", "edited", "untracked", "ignored", "fine", "--yes"]).error("EPARTIAL", 1);
    assert_eq!(
        results(&failure["details"]),
        ["edited EBLOCKED", "untracked EBLOCKED", "ignored EBLOCKED", "fine merged"]
    );

    write(world.repo.join("fine"), "mine too");
    world.json(&["undo", "fine", "--yes"]).error("EBLOCKED", 3);
    world.git(&world.repo, &["checkout", "fine"]);
    world.data(&["undo", "fine", "--yes"]);
    assert_eq!((world.history(), status()), (vec!["First".into()], before));
    assert_eq!(world.sh(&world.repo, "cat index.html notes .env"), "mine\nmine\nmine");
}

#[test]
fn it_builds_on_the_fetched_base_and_new_lanes_start_from_the_merge_until_it_is_pushed() {
    let world = World::new();
    world.add_origin();
    world.lane_with("a", "a", "");
    let colleague = world.colleague();
    world.change(&colleague, "theirs", "");
    world.git(&colleague, &["push", "--quiet"]);
    world.data(&["merge", "a", "--yes"]);
    assert_eq!(world.history(), ["Change a", "Change theirs", "First"]);
    assert_eq!(world.tip(&world.add("b"), "HEAD"), world.tip(&world.repo, "main"));

    world.git(&world.repo, &["push", "--quiet", "origin", "main"]);
    world.change(&world.repo, "private", "");
    assert_eq!(world.tip(&world.add("c"), "HEAD"), world.tip(&world.repo, "origin/main"));
    let undone = world.data(&["undo", "a"]);
    assert_mentions(&undone["notices"], "git revert");
    assert_eq!(world.history().len(), 4);
}

#[test]
fn undo_leaves_commits_on_the_base_that_are_not_its_newest() {
    let world = World::new();
    ["a", "b"].iter().for_each(|slug| drop(world.lane_with(slug, slug, "")));
    world.data(&["merge", "a", "b", "--yes"]);
    assert_mentions(&world.data(&["undo", "a"])["notices"], "newer commits lie on top");
    assert_eq!((world.history().len(), &world.row("a")["work"]), (3, &json!("merged")));
}

#[test]
fn a_push_lists_all_that_it_publishes_and_a_rejected_one_changes_nothing() {
    let world = World::new();
    let origin = world.add_origin();
    let lane = world.lane_with("a", "a", "");
    let private = world.change(&world.repo, "private", "");
    let published = &world.json(&["merge", "a", "--push"]).error("ECONFIRM", 3)["details"]["published"];
    let subjects = Vec::from_iter(published.as_array().unwrap().iter().map(|it| &it.as_str().unwrap()[9..]));
    assert_eq!(subjects, ["Change private", "Change a"]);

    let before = world.snapshot(&lane);
    write_script(origin.join("hooks/pre-receive"), "echo main is protected >&2; exit 1");
    assert_mentions(&world.json(&["merge", "a", "--push", "--yes"]).error("EGIT", 1), "main is protected");
    assert_eq!((world.tip(&world.repo, "main"), world.snapshot(&lane), world.records()), (private, before, vec![]));

    std::fs::remove_file(origin.join("hooks/pre-receive")).unwrap();
    world.data(&["merge", "a", "--push", "--yes"]);
    assert_eq!((world.history().len(), world.tip(&origin, "main")), (3, world.tip(&world.repo, "main")));
}

#[test]
fn what_has_no_branch_to_go_into_or_is_not_the_users_is_refused() {
    let world = World::new();
    world.add_origin();
    world.sh(
        &world.colleague(),
        "git switch -qc theirs; git commit -qm Theirs --allow-empty; git push -q origin theirs",
    );
    world.git(&world.repo, &["tag", "v1"]);
    world.change(&world.stack_on("v1", "on-a-tag"), "a", "");
    world.json(&["merge", "on-a-tag", "--yes"]).error("EBADBASE", 1);
    world.data(&["add", "--branch", "theirs", "--fetch"]);
    world.json(&["merge", "theirs", "--yes"]).error("EUNTRUSTED", 3);
    world.data(&["adopt"]);
    world.json(&["merge", "--yes"]).error("ENOTMANAGED", 3);
    assert_eq!(world.history(), ["First"]);
}

#[test]
fn a_pass_that_may_rest_on_an_ignored_file_does_not_spare_the_merge_its_run() {
    let world = World::with_tests(&format!("{SUITE}; [ ! -e needs ] || [ -e fixture.log ]"));
    world.change(&world.repo, ".gitignore", "*.log\nnode_modules\n");
    let lane = world.lane_with("a", "needs", "");
    write(lane.join("fixture.log"), "");
    world.data(&["test", "a"]);
    world.json(&["merge", "a", "--yes"]).error("ETESTS", 1);

    write(world.lane_with("b", "b", "").join("node_modules/cached"), "");
    world.data(&["test", "b"]);
    let runs = world.test_runs();
    world.data(&["merge", "b", "--yes"]);
    assert_eq!(world.test_runs(), runs);
}

#[test]
fn a_base_that_fails_by_itself_is_named_and_a_lane_that_mends_it_goes_in() {
    let world = World::with_tests(&format!("seq 1000; {SUITE}"));
    world.change(&world.repo, "bad", "");
    world.lane_with("a", "a", "");
    let refused = world.ctl(&["merge", "a", "--yes"]);
    assert!(refused.stderr.contains("main fails without it too") && refused.stderr.lines().count() < 30, "{refused:?}");
    world.sh(&world.add("mends"), "git rm -q bad; git commit -qm Mend");
    assert_eq!(results(&world.data(&["merge", "a", "mends", "--yes"])), ["a merged", "mends merged"]);
}

#[test]
fn the_question_names_the_conflicts_and_failures_that_are_known() {
    let world = World::with_tests(SUITE);
    ["a", "b"].iter().for_each(|slug| drop(world.lane_with(slug, "bad", slug)));
    world.ctl(&["test", "b"]);
    let question = world.ctl(&["merge", "a", "b"]).stderr;
    assert!(
        question.contains("conflicts with lane 2 in bad") && question.contains("its tests have failed"),
        "{question}"
    );
}

#[test]
fn work_that_the_base_has_reverted_is_the_lanes_again() {
    for (is_rebased, verb) in [(false, "sync"), (false, "diff"), (true, "sync"), (true, "diff")] {
        let world = World::new();
        world.add_origin();
        let lane = world.lane_with("a", "feature", "1");
        if is_rebased {
            world.change(&world.repo, "other", "");
        }
        world.data(&["merge", "a", "--yes", "--push"]);
        let advice = world.data(&["undo", "a"])["notices"].to_string();
        assert_eq!(world.row("a")["work"], "merged");
        world.sh(&world.repo, &format!("{} --no-edit; git push -q origin main", advice.split('`').nth(1).unwrap()));
        assert_eq!(world.row("a")["work"], "ready");
        world.change(&lane, "fix", "");
        world.data(&[verb, "a"]);
        world.data(&["merge", "a", "--yes"]);
        assert_eq!(world.git(&world.repo, &["ls-files", "f*"]), "feature\nfix");
    }
}

#[test]
fn undo_finds_the_commits_after_a_pull_has_rebased_them() {
    let world = World::new();
    world.add_origin();
    ["a", "b"].iter().for_each(|slug| drop(world.lane_with(slug, slug, slug)));
    let other = world.lane_with("other", "other", "");
    world.data(&["merge", "a", "b", "--yes"]);
    world.sh(&world.colleague(), "touch theirs; git add .; git commit -qm Theirs; git push -q");
    assert_mentions(&world.data(&["sync", "other"])["notices"], "lacks 1 commit of origin/main");
    world.git(&world.repo, &["pull", "--quiet", "--rebase", "origin", "main"]);
    world.data(&["undo", "b", "--yes"]);
    assert_eq!(world.history(), ["Change a", "Theirs", "First"]);
    assert_mentions(&world.data(&["sync", "other"])["lanes"][0]["message"], "Change b");
    assert!(other.join("a").exists() && !other.join("b").exists());
}

#[test]
fn a_merge_that_was_undone_does_not_come_back_through_a_lane_on_top_of_it() {
    let world = World::new();
    let [_, above] = ["undone", "above"].map(|slug| world.lane_with(slug, slug, ""));
    world.data(&["merge", "undone", "--yes"]);
    world.git(&above, &["rebase", "--quiet", "main"]);
    assert_mentions(&world.data(&["undo", "--yes"])["notices"], "lane 2 (above)");
    assert_eq!(world.row("above")["ahead"], 1);
    assert_mentions(&world.data(&["merge", "above", "--yes"]), "without 1 commit of its former base");
    assert_eq!(world.history(), ["Change above", "First"]);
}

#[test]
fn a_lanes_own_commit_stays_its_own_when_the_base_is_wound_back() {
    let world = World::new();
    let lane = world.lane_with("a", "1", "");
    world.data(&["merge", "a", "--yes", "--keep"]);
    world.change(&lane, "2", "");
    world.data(&["sync", "a"]);
    world.git(&world.repo, &["reset", "--quiet", "--hard", "HEAD~"]);
    world.data(&["merge", "a", "--yes"]);
    assert_eq!(world.history(), ["Change 2", "Change 1", "First"]);
}
