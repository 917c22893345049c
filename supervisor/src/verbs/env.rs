//! `env`: the lane's variables. Asking for them is a need for a slot and ports.

use ccam_protocol::{Kind, Lane, LaneId, Notice};

use crate::environment::Resolved;
use crate::failure::{Result, internal};
use crate::host::{Host, SlotDir};
use crate::job::{Allocator, Need};
use crate::lane::setup;
use crate::profile::{Profile, Variables, lane_env};
use crate::requester::Requester;

/// With a notice for each variable that cannot connect or is left out.
pub fn run(
    host: &Host,
    requester: &Requester,
    allocator: &dyn Allocator,
    id: LaneId,
    is_lenient: bool,
) -> Result<(Variables, Vec<Notice>)> {
    let lane = crate::job::usable(host.record(id)?)?;
    let attempt = |profile: Option<Profile>| {
        Ok((equip(host, requester, allocator, lane.clone(), profile.as_ref(), false)?, profile))
    };
    let mut warnings = Vec::new();
    let (Equipped { lane, resolved, .. }, profile) = match Profile::find(&lane).and_then(attempt) {
        Err(problem) if is_lenient => {
            warnings.push(format!("the lane's profile is left out: {problem}"));
            attempt(None)?
        }
        outcome => outcome?,
    };
    warnings.extend(resolved.warnings(&lane, profile.is_some()));
    if let Some(profile) = profile.filter(|_| lane.kind == Kind::Managed && !resolved.is_trusted) {
        let stored = host.record(id)?.setup.lane_env;
        if !lane_env::read(&profile).is_ok_and(|now| stored == lane_env::conceal(&now)) {
            warnings.push(setup::untrusted(
                "the new or changed keys of lane.env are left out",
                &profile,
                &host.record(id)?,
            ));
        }
    }
    let notices = |messages: Vec<String>, warning| messages.into_iter().map(move |message| Notice { warning, message });
    Ok((resolved.exported(), notices(warnings, true).chain(notices(resolved.notes(&lane), false)).collect()))
}

pub struct Equipped {
    pub lane: Lane,
    pub dir: SlotDir,
    pub resolved: Resolved,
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
    let resolved = Resolved::of(host, requester, &host.record(lane.id)?, profile)?;
    if resolved.is_trusted {
        setup::update(host, lane.id, |setup| setup.lane_env = lane_env::conceal(&resolved.templates))?;
    }
    Ok(Equipped { dir: SlotDir::of(&host.root, slot), lane, resolved })
}
