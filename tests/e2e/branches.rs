//! A lane in which someone has switched or renamed the branch.

use serde_json::json;

use crate::support::*;

#[test]
fn the_branch_that_is_checked_out_is_shown_and_names_the_lane() {
    let world = World::new();
    let lane = world.add("review");
    world.git(&lane, &["branch", "--move", "fix/cart"]);
    for name in ["fix/cart", "feat/review", "review"] {
        let shown = world.data(&["show", name]);
        assert_eq!([&shown["branch"], &shown["own_branch"]], ["fix/cart", "feat/review"]);
    }
    assert_eq!(world.data(&["list"])[0]["branch"], "fix/cart");
    assert_eq!(world.data(&["set", "review", "--stage", "x"])["branch"], "fix/cart");
    let report = world.preflight("remove", &lane);
    assert_eq!([&report["branch"], &report["drops"]], [&json!("fix/cart"), &json!([])]);
    assert_mentions(&report["findings"], "feat/review, no longer exists");
    assert_eq!(world.data(&["remove", "fix/cart", "--yes"])["branch"], "fix/cart");
    assert_eq!(world.records()[0]["branch"], "fix/cart");
    assert_eq!(world.data(&["undo"])["branch"], "fix/cart");
    world.git(&lane, &["switch", "--quiet", "--detach"]);
    assert_eq!(world.data(&["show", "feat/review"])["branch"], "feat/review");
}

#[test]
fn only_the_lanes_own_branch_is_counted_moved_or_deleted() {
    let world = World::new();
    let lane = world.add("review");
    world.git(&lane, &["switch", "--quiet", "--create", "theirs"]);
    let tip = world.commit(&lane, "Theirs");
    let report = world.preflight("reset", &lane);
    assert_mentions(&report["warnings"], "other-branch");
    assert_mentions(&report["findings"], "goes back to its own branch, feat/review");
    assert_eq!([&report["unpushed"], &world.data(&["list", "--git"])[0]["unpushed"]], [0, 0]);
    assert_eq!(world.data(&["reset", "theirs", "--yes"])["branch"], "feat/review");
    world.git(&lane, &["switch", "--quiet", "theirs"]);
    assert_eq!(world.preflight("remove", &lane)["drops"], json!(["branch feat/review"]));
    world.data(&["remove", "theirs", "--yes"]);
    assert_eq!(world.git(&world.repo, &["rev-parse", "theirs"]), tip);
    assert!(!world.git_lists().contains("feat/review"));
}

#[test]
fn a_branch_that_one_lane_owns_and_another_has_checked_out_names_neither() {
    let world = World::new();
    let (a, b) = (world.add("a"), world.add("b"));
    world.git(&a, &["switch", "--quiet", "--create", "2"]);
    world.git(&b, &["switch", "--quiet", "feat/a"]);
    world.json(&["remove", "feat/a", "--yes"]).error("EAMBIGUOUS", 1);
    assert_eq!(world.data(&["show", "2"])["slug"], "b");
}

#[test]
fn a_mistyped_full_name_or_branch_is_answered_with_the_nearest() {
    let world = World::new();
    world.add("Fix login");
    for (typed, meant) in [("app/fix-logn", "app/fix-login"), ("feat/fix-logn", "feat/fix-login")] {
        assert_mentions(&world.json(&["show", typed]).error("ENOLANE", 1)["hint"], format!("did you mean {meant}?"));
    }
}
