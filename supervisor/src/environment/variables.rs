//! The variables that tell a program which lane it is in.

use std::path::Path;

use ccam_protocol::settings::LANE_VARIABLES;
use ccam_protocol::{Kind, Root};
use ccam_state::StoredLane;

use crate::host::SlotDir;
use crate::profile::{Profile, Variables, port_variable};

/// What [`of`] gives a managed lane, its ports aside.
pub const NAMES: [&str; 10] = [
    "LANE",
    "LANE_ID",
    "LANE_SLUG",
    "LANE_HOST",
    "LANE_DIR",
    "RUN_DIR",
    "LOG_DIR",
    "SOURCE_REPO",
    "PROFILE_DIR",
    "COMPOSE_PROJECT_NAME",
];

pub fn of(root: &Root, lane: &StoredLane, slot: u16, dir: &SlotDir, profile: Option<&Profile>) -> Variables {
    let text = |path: &Path| path.to_string_lossy().into_owned();
    let always = [
        ("LANE", slot.to_string()),
        ("LANE_ID", lane.id.to_string()),
        ("LANE_SLUG", lane.slug.to_string()),
        ("LANE_HOST", lane.host.clone()),
        ("LANE_DIR", text(&lane.cwd)),
        ("RUN_DIR", text(&dir.run())),
        ("LOG_DIR", text(&dir.logs())),
        ("SOURCE_REPO", text(lane.source_repo.as_ref().unwrap_or(&lane.cwd))),
    ];
    let fixed = always.into_iter().chain(profile.map(|profile| ("PROFILE_DIR", text(&profile.dir))));
    // An adopted folder keeps the project, and so the volumes, that it already has.
    let fixed =
        fixed.chain((lane.kind == Kind::Managed).then(|| ("COMPOSE_PROJECT_NAME", compose_project(root, lane))));
    let ports = lane.ports.iter().map(|(name, port)| (port_variable(name), port.to_string()));
    fixed.map(|(name, value)| (name.into(), value)).chain(ports).collect()
}

pub fn compose_project(root: &Root, lane: &StoredLane) -> String {
    format!("ccam-{}-{}", &root.tag()[..6], lane.id)
}

/// Adds the list of their own names.
pub fn sealed(mut variables: Variables) -> Variables {
    let names = variables.keys().map(String::as_str).collect::<Vec<_>>().join(" ");
    variables.insert(LANE_VARIABLES.into(), names);
    variables
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_names_are_those_that_a_managed_lane_gets() {
        let lane = serde_json::json!({
            "id": 1, "title": "a", "slug": "a", "kind": "managed", "cwd": "/a", "status": "idle", "ports": {},
            "created_at": 0,
        });
        let root = Root::locate(&[("LANES_ROOT".into(), "/lanes".into())].into()).unwrap();
        let lane = serde_json::from_value(lane).unwrap();
        let profile = Profile { dir: "/profile".into(), keys: Default::default() };
        let given = of(&root, &lane, 1, &SlotDir::of(&root, 1), Some(&profile));
        let mut names = NAMES;
        names.sort_unstable();
        assert_eq!(Vec::from_iter(given.keys().map(String::as_str)), names);
    }
}
