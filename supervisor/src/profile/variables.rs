//! The variables that tell a program which lane it is in.

use std::collections::BTreeMap;
use std::path::Path;

use ccam_protocol::Lane;
use ccam_protocol::settings::LANE_VARIABLES;

use super::Profile;
use super::keys::port_variable;
use crate::host::SlotDir;

pub type Variables = BTreeMap<String, String>;

pub fn of(lane: &Lane, slot: u16, dir: &SlotDir, profile: Option<&Profile>) -> Variables {
    let text = |path: &Path| path.to_string_lossy().into_owned();
    let always = [
        ("LANE", slot.to_string()),
        ("LANE_ID", lane.id.to_string()),
        ("LANE_SLUG", lane.slug.to_string()),
        ("LANE_HOST", lane.host()),
        ("LANE_DIR", text(&lane.cwd)),
        ("RUN_DIR", text(&dir.run())),
        ("LOG_DIR", text(&dir.logs())),
        ("SOURCE_REPO", text(lane.source_repo.as_ref().unwrap_or(&lane.cwd))),
    ];
    let fixed = always.into_iter().chain(profile.map(|profile| ("PROFILE_DIR", text(&profile.dir))));
    let ports = lane.ports.iter().map(|(name, port)| (port_variable(name), port.to_string()));
    fixed.map(|(name, value)| (name.into(), value)).chain(ports).collect()
}

/// Adds the list of their own names.
pub fn sealed(mut variables: Variables) -> Variables {
    let names = variables.keys().map(String::as_str).collect::<Vec<_>>().join(" ");
    variables.insert(LANE_VARIABLES.into(), names);
    variables
}
