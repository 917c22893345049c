//! Hands out a slot and ports. Only the registry calls this, one request at a time.

use ccam_protocol::{Code, Error, LaneId};

use crate::failure::Result;
use crate::host::{Host, Ours, SlotDir};
use crate::job::Need;
use crate::stack::ports::{self, Wish};

pub fn allocate(host: &Host, id: LaneId, need: Need) -> Result<()> {
    let lane = host.record(id)?.lane;
    let reserved = host.store.read(|tables| tables.ports_of_other_lanes(id))?;
    let (slot, ports) = match need {
        Need::Ports { declared, is_down } => {
            let slot = match lane.slot {
                Some(slot) => slot,
                None => lowest_free(host, id)?,
            };
            (
                slot,
                ports::choose(
                    &Wish { slot, declared: &declared, held: &lane.ports, is_down },
                    reserved,
                    ports::is_free,
                )?,
            )
        }
        Need::Former { slot, mut ports } => {
            if lane.slot.is_some() || free_slots(host, id, slot..=slot)?.is_none() {
                return Ok(());
            }
            ports.retain(|_, port| !reserved.contains(port));
            (slot, ports)
        }
    };
    if lane.slot.is_none() {
        // A crash may have left the last holder's pid files, logs or error.
        Ours::slot(&host.root, slot)?.delete()?;
    }
    if lane.slot.is_none() || ports.iter().ne(&lane.ports) {
        host.store.write(|tables| tables.allocate(id, slot, &ports))?;
        host.publish_lane(id)?;
    }
    Ok(())
}

fn lowest_free(host: &Host, lane: LaneId) -> Result<u16> {
    let most = host.settings()?.max_slots()?;
    free_slots(host, lane, 1..=most)?.ok_or_else(|| {
        Error::new(Code::Slots, format!("every slot is taken: LANE_MAX_SLOTS is {most}"))
            .hint(format!("remove or forget a lane, or raise LANE_MAX_SLOTS in {}", host.root.config_file().display()))
    })
}

fn free_slots(host: &Host, lane: LaneId, mut among: impl Iterator<Item = u16>) -> Result<Option<u16>> {
    let taken = host.store.read(|tables| tables.taken_slots())?;
    // Services can outlive a database that was moved aside, and their records are all that is left of them.
    let is_running = |slot| {
        host.stack_in(&SlotDir::of(&host.root, slot), lane).services().is_ok_and(|all| all.iter().any(|it| it.alive))
    };
    Ok(among.find(|slot| !taken.contains(slot) && !is_running(*slot)))
}
