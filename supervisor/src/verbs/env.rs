//! `env`: the lane's variables. Asking for them is a need for a slot and ports.

use ccam_protocol::{Kind, LaneId, Notice};

use crate::failure::Result;
use crate::host::Host;
use crate::job::Registry;
use crate::lane::allocate::{Allocated, ports_and_variables};
use crate::profile::{Profile, Variables, lane_env, trust};
use crate::requester::Requester;

/// With a notice for each variable that cannot connect or is left out.
pub fn run(
    host: &Host,
    requester: &Requester,
    registry: &dyn Registry,
    id: LaneId,
    is_lenient: bool,
) -> Result<(Variables, Vec<Notice>)> {
    let lane = crate::job::usable(host.record(id)?)?;
    let attempt = |profile: Option<Profile>| {
        Ok((ports_and_variables(host, requester, registry, lane.clone(), profile.as_ref(), false)?, profile))
    };
    let mut warnings = Vec::new();
    let (Allocated { lane, resolved, .. }, profile) = match Profile::find(&lane).and_then(attempt) {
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
            warnings.push(trust::untrusted(
                "the new or changed keys of lane.env are left out",
                &profile,
                &host.record(id)?,
            ));
        }
    }
    let notices = |messages: Vec<String>, warning| messages.into_iter().map(move |message| Notice { warning, message });
    Ok((resolved.exported(), notices(warnings, true).chain(notices(resolved.notes(&lane), false)).collect()))
}
