//! `env`: the lane's variables. Asking for them is a need for a slot and ports.

use ccam_protocol::{Kind, Lane, LaneId, Notice};

use super::{Allocator, Need, data, setup, trust};
use crate::failure::{Result, internal};
use crate::host::{Host, SlotDir};
use crate::profile::variables::{self, Variables};
use crate::profile::{Profile, lane_env};
use crate::requester::Requester;

/// With a warning for each variable that is empty or left out.
pub fn run(
    host: &Host,
    requester: &Requester,
    allocator: &dyn Allocator,
    id: LaneId,
) -> Result<(Variables, Vec<Notice>)> {
    let lane = super::job::usable(host.record(id)?)?;
    let profile = Profile::find(&lane)?;
    let Equipped { lane, is_trusted, variables, gaps, .. } =
        equip(host, requester, allocator, lane, profile.as_ref(), false)?;
    let mut warnings: Vec<_> = gaps.iter().map(|gap| format!("{} is empty: {}", gap.variable, gap.cause)).collect();
    if let Some(profile) = profile.filter(|_| lane.kind == Kind::Managed && !is_trusted)
        && !lane_env::read(&profile)
            .is_ok_and(|now| host.record(id).is_ok_and(|it| it.setup.lane_env == lane_env::conceal(&now)))
    {
        warnings.push(setup::untrusted("the new or changed keys of lane.env are left out", &profile, &lane));
    }
    Ok((variables::sealed(variables), warnings.into_iter().map(|message| Notice { warning: true, message }).collect()))
}

pub struct Equipped {
    pub lane: Lane,
    pub dir: SlotDir,
    pub is_trusted: bool,
    /// All of them, the next two included.
    pub variables: Variables,
    pub data: Variables,
    pub from_lane_env: Variables,
    pub gaps: Vec<data::Gap>,
}

/// Gives the lane a slot and the profile's ports. With its stack down, a port that has become busy is replaced.
pub fn equip(
    host: &Host,
    requester: &Requester,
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
    let mut variables = variables::of(&host.root, &lane, slot, &dir, profile);
    let (mut is_trusted, mut data, mut from_lane_env) = (false, Variables::new(), Variables::new());
    let mut gaps = Vec::new();
    if let Some(profile) = profile.filter(|_| lane.kind == Kind::Managed) {
        is_trusted = trust::is_granted(host, trust::repository_of(&lane), &profile.dir)?;
        (data, gaps) = data::variables(host, requester, &lane, profile, is_trusted)?;
        variables.extend(data.clone());
        // What the last trusted file set must follow the lane, or it would come to name another lane's port or data.
        let templates = if is_trusted {
            lane_env::read(profile)?
        } else {
            lane_env::reveal(host.record(lane.id)?.setup.lane_env, profile)
        };
        from_lane_env = lane_env::fill(&templates, &variables)?;
        variables.extend(from_lane_env.clone());
        if is_trusted {
            setup::update(host, lane.id, |setup| setup.lane_env = lane_env::conceal(&templates))?;
        }
    }
    Ok(Equipped { lane, dir, is_trusted, variables, data, from_lane_env, gaps })
}
