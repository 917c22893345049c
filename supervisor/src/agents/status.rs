//! From the live sessions to a lane's `status`, and to the `agent-active` blocker.

use ccam_protocol::{LaneId, Status};
use ccam_state::{StoreError, Tables};

use super::Presence;
use crate::failure::Result;
use crate::host::{Host, now_ns};

pub(super) fn all_live(host: &Host) -> Result<Vec<Presence>> {
    let (mut presences, now_ns) = (host.store.read(|tables| tables.presences::<Presence>())?, now_ns());
    presences.retain(|presence| presence.is_live(now_ns));
    Ok(presences)
}

pub fn live(host: &Host, lane: LaneId) -> Result<Vec<Presence>> {
    Ok(all_live(host)?.into_iter().filter(|presence| presence.lane == lane).collect())
}

/// Writes and announces each status that has changed.
pub(super) fn refresh(host: &Host) -> Result<()> {
    let now_ns = now_ns();
    let changed = host.store.write(|tables| {
        let (live, over): (Vec<Presence>, _) =
            tables.presences::<Presence>()?.into_iter().partition(|it| it.is_live(now_ns));
        for presence in over.iter().filter(|presence| presence.can_be_forgotten(now_ns)) {
            tables.delete_presence(presence.lane, &presence.key())?;
        }
        let mut changed = Vec::new();
        for (lane, stored) in tables.statuses()? {
            let is_shown = |status: &Status| live.iter().any(|it| it.lane == lane && it.status == *status);
            let status = [Status::Waiting, Status::Running].into_iter().find(is_shown).unwrap_or(Status::Idle);
            if status != stored && !matches!(stored, Status::Provisioning | Status::Failed) {
                tables.set_status(lane, status)?;
                changed.push(lane);
            }
        }
        Ok(changed)
    })?;
    // A lane may have been removed since.
    changed.into_iter().for_each(|lane| drop(host.publish_lane(lane)));
    Ok(())
}

/// Makes the lane `idle` until one of its sessions next says otherwise.
pub fn rest(tables: &Tables, lane: LaneId) -> Result<(), StoreError> {
    for mut presence in tables.presences::<Presence>()?.into_iter().filter(|presence| presence.lane == lane) {
        presence.turn(Status::Idle, now_ns());
        tables.put_presence(lane, &presence.key(), &presence)?;
    }
    tables.set_status(lane, Status::Idle).map(drop)
}
