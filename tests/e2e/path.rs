//! `path`, and which lane a name means.

use crate::support::*;

#[test]
fn a_lane_is_named_by_id_slug_branch_or_path_or_by_standing_in_it() {
    let world = World::new();
    let lane = world.add("Fix login");
    write(lane.join("inner/deep/file"), "");
    let (outer, inner) = (lane.to_str().unwrap(), format!("{}/inner", lane.display()));
    for name in ["1", "fix-login", "feat/fix-login", outer, "../lanes/app__fix-login/inner"] {
        assert_eq!(world.ctl(&["path", name]).succeeded(), outer);
    }
    world.data(&["adopt", &inner]);
    assert_eq!(Outcome::of(world.command(&["path"]).current_dir(lane.join("inner/deep"))).succeeded(), inner);
    assert_eq!(Outcome::of(world.command(&["path"]).current_dir(&lane)).succeeded(), outer);
    world.json(&["path"]).error("ENOLANE", 1);
    let typo = Outcome::of(world.command(&["--json", "path", "fix-logn"]).current_dir(&lane)).error("ENOLANE", 1);
    assert_mentions(&typo["hint"], "did you mean fix-login?");
}
