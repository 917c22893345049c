//! Gives a lane the slot, ports and variables that its programs need.

use ccam_state::StoredLane;

use crate::environment::Resolved;
use crate::failure::{Result, internal};
use crate::host::{Host, SlotDir};
use crate::job::{Need, Registry};
use crate::profile::{Profile, lane_env};
use crate::requester::Requester;

pub struct Allocated {
    pub lane: StoredLane,
    pub dir: SlotDir,
    pub resolved: Resolved,
}

/// Gives the lane a slot and the profile's ports. With its stack down, a port that has become busy is replaced.
pub fn ports_and_variables(
    host: &Host,
    requester: &Requester,
    registry: &dyn Registry,
    mut lane: StoredLane,
    profile: Option<&Profile>,
    is_down: bool,
) -> Result<Allocated> {
    let declared = profile.map(|profile| profile.keys.ports.clone()).unwrap_or_default();
    if is_down || lane.slot.is_none() || declared.iter().any(|port| !lane.ports.contains_key(&port.name)) {
        registry.allocate(lane.id, Need::Ports { declared, is_down })?;
        lane = host.lane(lane.id)?;
    }
    let slot = lane.slot.ok_or_else(|| internal("the lane was given no slot"))?;
    let record = host.record(lane.id)?;
    let resolved = Resolved::of(host, requester, &record, profile)?;
    let in_force = lane_env::conceal(&resolved.templates);
    if resolved.is_trusted && in_force != record.setup.lane_env {
        host.update_setup(lane.id, |setup| setup.lane_env.clone_from(&in_force))?;
    }
    Ok(Allocated { dir: SlotDir::of(&host.root, slot), lane, resolved })
}
