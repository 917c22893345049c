//! `add`: names, bases, branches, and what a failure leaves.

use crate::support::*;

#[test]
fn a_new_lane_has_every_documented_field_and_a_clean_checkout() {
    let world = World::new();
    let (lane, path) = (world.data(&["add", "Fix login"]), world.root.join("app__fix-login"));
    let expected = serde_json::json!({
        "id": 1, "title": "Fix login", "slug": "fix-login", "kind": "managed", "cwd": path, "branch": "feat/fix-login",
        "source_repo": world.repo, "base_branch": "main", "status": "idle", "stage": null, "notes": null,
        "slot": null, "ports": {},
    });
    for shown in [&lane, &world.data(&["show", "1"]), &world.data(&["list"])[0]] {
        expected.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(shown.get(key), Some(value), "{key}"));
    }
    assert_eq!(world.git(&path, &["status", "--short", "--branch"]), "## feat/fix-login");
}

#[test]
fn any_title_gives_a_usable_slug_and_a_bad_slug_is_refused() {
    let world = World::new();
    for (title, slug) in [
        ("修复登录", "xiu-fu-deng-lu"),
        ("résumé parser", "resume-parser"),
        ("Resume parser", "resume-parser-2"),
        ("1", "lane-1"),
    ] {
        assert_eq!(world.add(title), world.root.join(format!("app__{slug}")));
    }
    for slug in ["../x", "7", "Fix"] {
        world.json(&["add", "--slug", slug]).error("EBADSLUG", 1);
    }
}

#[test]
fn a_push_from_the_lane_cannot_land_on_the_base() {
    let world = World::new();
    let origin = world.add_origin();
    world.git(&world.repo, &["config", "push.default", "upstream"]);
    world.git(&world.repo, &["config", "branch.autoSetupMerge", "always"]);
    let (lane, before) = (world.add("a"), world.git(&origin, &["rev-parse", "main"]));
    world.commit(&lane, "Work");
    Outcome::of(world.program("git").current_dir(&lane).arg("push"));
    assert_eq!(world.git(&origin, &["rev-parse", "main"]), before);
}

#[test]
fn many_adds_at_once_give_as_many_lanes() {
    let world = World::new();
    world.add_origin();
    let adds: Vec<_> = (0..24).map(|_| world.background(&["add", "same"])).collect();
    for add in adds {
        let lane = add.finish().data();
        assert_eq!(read(format!("{}/index.html", lane["cwd"].as_str().unwrap())), "hello\n");
    }
    assert_eq!(world.git(&world.repo, &["branch", "--list", "feat/*"]).lines().count(), 24);
}

#[test]
fn a_branch_named_like_the_prefix_is_named_with_the_setting_that_avoids_it() {
    let world = World::new();
    world.git(&world.repo, &["branch", "feat"]);
    let error = world.json(&["add", "a"]).error("EGIT", 1);
    assert_mentions(&error["message"], "named feat ");
    assert_mentions(&error["hint"], "LANE_BRANCH_PREFIX");
    assert_eq!(
        Outcome::of(world.command(&["--json", "add", "a"]).env("LANE_BRANCH_PREFIX", "x-")).data()["branch"],
        "x-a"
    );
}

#[test]
fn a_tag_with_the_branchs_name_does_not_stand_in_for_it() {
    let world = World::new();
    ["feat/new", "feat/old", "main"].iter().for_each(|tag| drop(world.git(&world.repo, &["tag", tag])));
    let tip = world.commit(&world.repo, "Second");
    world.git(&world.repo, &["branch", "feat/old", &tip]);
    for slug in ["new", "old"] {
        let lane = world.add(slug);
        assert_eq!(world.git(&lane, &["symbolic-ref", "HEAD"]), format!("refs/heads/feat/{slug}"));
        assert_eq!(world.git(&lane, &["rev-parse", "HEAD"]), tip);
    }
}

#[test]
fn an_existing_branch_is_borrowed_if_it_is_free_and_refused_if_it_is_not() {
    let world = World::new();
    world.git(&world.repo, &["switch", "--quiet", "--create", "feat/a"]);
    let tip = world.commit(&world.repo, "Work");
    assert_mentions(&world.json(&["add", "a"]).error("EBRANCHBUSY", 1), world.repo.to_str().unwrap());
    world.git(&world.repo, &["switch", "--quiet", "main"]);
    assert_mentions(&world.data(&["add", "a"])["notices"], "feat/a existed");
    world.data(&["remove", "a", "--yes", "--force"]);
    assert_eq!(world.git(&world.repo, &["rev-parse", "feat/a"]), tip);
}

#[test]
fn a_branch_that_is_being_rebased_is_busy_and_survives() {
    let world = World::new();
    world.git(&world.repo, &["switch", "--quiet", "--create", "feat/a"]);
    write(world.repo.join("work"), "");
    let tip = world.commit(&world.repo, "Work");
    Outcome::of(world.program("git").args(["rebase", "--exec", "false", "main"]));
    assert_mentions(&world.json(&["add", "a"]).error("EBRANCHBUSY", 1), world.repo.to_str().unwrap());
    assert_eq!(world.git(&world.repo, &["rev-parse", "feat/a"]), tip);
}

#[test]
fn the_base_is_the_remotes_and_moves_only_with_fetch() {
    let world = World::new();
    let (origin, first) = (world.add_origin(), world.git(&world.repo, &["rev-parse", "HEAD"]));
    let second = world.commit(&world.repo, "Second");
    world.git(&origin, &["fetch", "--quiet", world.repo.to_str().unwrap(), "main:main", "main:release"]);
    let stale = world.data(&["add", "a"]);
    assert_eq!(stale["head"], first);
    assert_mentions(&stale["notices"], "local main is 1 commit ahead");
    assert_mentions(&world.json(&["add", "b", "--base", "release"]).error("EBADBASE", 1)["hint"], "--fetch");
    let fresh = world.data(&["add", "b", "--base", "release", "--fetch"]);
    assert_eq!([&fresh["head"], &fresh["base_branch"]], [&*second, "release"]);
    assert_eq!(world.data(&["add", "c", "--base", &first])["head"], first);
}

#[test]
fn a_default_base_that_is_missing_falls_back_to_head() {
    let world = World::new();
    world.git(&world.repo, &["branch", "--move", "trunk"]);
    assert_eq!(world.data(&["add", "a"])["base_branch"], "trunk");
    world.git(&world.repo, &["branch", "develop"]);
    for (setting, used) in [("develop", "develop"), ("absent", "trunk")] {
        let lane = Outcome::of(world.command(&["--json", "add"]).env("LANE_BASE_BRANCH", setting)).data();
        assert_eq!(lane["base_branch"], used);
    }
}

#[test]
fn a_dry_run_makes_nothing() {
    let world = World::new();
    let (before, plan) = (world.git_lists(), world.data(&["add", "a", "--dry-run"]));
    assert_eq!([&plan["branch"], &plan["base"]], ["feat/a", "main"]);
    assert!(plan["estimated_bytes"].as_u64() > Some(0));
    assert_eq!((world.git_lists(), world.data(&["list"])), (before, serde_json::json!([])));
    assert_eq!(plan["path"], world.add("a").to_str().unwrap());
}

#[test]
fn a_dry_run_with_fetch_names_the_commit_that_the_add_will_use() {
    let world = World::new();
    let (origin, second) = (world.add_origin(), world.commit(&world.repo, "Second"));
    world.git(&origin, &["fetch", "--quiet", world.repo.to_str().unwrap(), "main:main"]);
    assert_ne!(world.data(&["add", "a", "--dry-run"])["commit"], second);
    assert_eq!(world.data(&["add", "a", "--dry-run", "--fetch"])["commit"], second);
    std::fs::remove_dir_all(origin).unwrap();
    assert_mentions(&world.data(&["add", "a", "--dry-run", "--fetch"])["notices"], "the base may be stale");
}

#[test]
fn without_waiting_the_lane_is_provisioning_and_up_queues_behind_it() {
    let world = World::new();
    world.profile("", &[("boot", SERVE)]);
    write_script(world.repo.join(".git/hooks/post-checkout"), GATE);
    assert_eq!(world.data(&["add", "a", "--no-wait"])["status"], "provisioning");
    world.await_pid("arrived");
    assert_eq!(world.data(&["list"])[0]["status"], "provisioning");
    for verb in ["reset", "remove"] {
        world.json(&["preflight", verb, "a"]).error("ENOTREADY", 1);
    }
    let up = world.background(&["up", "a"]);
    world.open_gate();
    assert_eq!(up.finish().data()["healthy"], true);
}

#[test]
fn a_repository_with_no_commits_gives_a_failed_lane_that_can_be_cleared() {
    let world = World::new();
    world.git(&world.home, &["init", "--quiet", "empty"]);
    for clear in [&["remove", "a", "--yes"][..], &["forget", "a"]] {
        assert_mentions(&world.json(&["add", "a", "--repo", "../empty"]).error("EGIT", 1)["hint"], "first commit");
        let lane = world.data(&["show", "a"]);
        assert_eq!(lane["status"], "failed");
        assert_mentions(&lane["notes"], "fatal:");
        assert!(!world.root.join("empty__a").exists());
        world.data(clear);
    }
}

#[test]
fn no_repository_and_no_git_are_refused_before_there_is_a_lane() {
    let world = World::new();
    for folder in ["..", "absent", "index.html"] {
        assert_mentions(&world.json(&["add", "a", "--repo", folder]).error("EGIT", 1)["hint"], "--repo");
    }
    let error = Outcome::of(world.command(&["--json", "add", "a"]).env("PATH", &world.home)).error("EGIT", 1);
    assert_eq!(error["message"], "git is not on PATH");
    assert_eq!(world.data(&["list"]), serde_json::json!([]));
}

#[test]
fn two_titles_are_refused_rather_than_one_dropped() {
    World::new().json(&["add", "one", "--title", "two"]).error("EUSAGE", 2);
}
