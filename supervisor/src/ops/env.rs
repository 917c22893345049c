//! `env`: the lane's variables. Asking for them is a need for a slot and ports.

use ccam_protocol::{Lane, LaneId};

use super::{Allocator, Need};
use crate::failure::{Result, internal};
use crate::host::{Host, SlotDir};
use crate::profile::Profile;
use crate::profile::variables::{self, Variables};

pub fn run(host: &Host, allocator: &dyn Allocator, id: LaneId) -> Result<Variables> {
    let lane = super::job::usable(host.record(id)?)?;
    let profile = Profile::find(&lane)?;
    Ok(variables::sealed(equip(host, allocator, lane, profile.as_ref(), false)?.variables))
}

pub struct Equipped {
    pub lane: Lane,
    pub dir: SlotDir,
    pub variables: Variables,
}

/// Gives the lane a slot and the profile's ports. With its stack down, a port that has become busy is replaced.
pub fn equip(
    host: &Host,
    allocator: &dyn Allocator,
    mut lane: Lane,
    profile: Option<&Profile>,
    is_down: bool,
) -> Result<Equipped> {
    let declared = profile.map(|profile| profile.keys.ports.clone()).unwrap_or_default();
    if is_down || lane.slot.is_none() || declared.iter().any(|port| !lane.ports.contains_key(&port.name)) {
        allocator.allocate(lane.id, Need::Ports { declared, is_down })?;
        lane = host.lane(lane.id)?;
    }
    let slot = lane.slot.ok_or_else(|| internal("the lane was given no slot"))?;
    let dir = SlotDir::of(&host.root, slot);
    Ok(Equipped { variables: variables::of(&lane, slot, &dir, profile), lane, dir })
}
