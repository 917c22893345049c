//! `logs`: the end of a lane's logs, and where to follow them from.

use ccam_protocol::{LaneId, Logs, request};

use crate::failure::Result;
use crate::host::{Host, SlotDir};
use crate::stack::follow::Follower;
use crate::stack::logs;

/// A follower may wait for a log that a lane which `is_starting` has yet to write.
pub fn run(host: &Host, id: LaneId, request: &request::Logs, is_starting: bool) -> Result<(Follower, Logs)> {
    let lane = host.lane(id)?;
    let dir = host.slot_dir(&lane);
    let may_wait = request.follow && dir.as_ref().is_some_and(|dir| is_starting || logs::names(dir).is_empty());
    let services = match logs::select(&lane, dir.as_ref(), request.service.as_deref()) {
        Err(_) if may_wait => Vec::new(),
        selected => selected?,
    };
    let dir = SlotDir::of(&host.root, lane.slot.unwrap_or_default());
    Ok(Follower::start(dir, services, request.service.clone(), logs::tail_length(request.tail)?))
}
