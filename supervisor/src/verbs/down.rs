//! `down`: runs `stop`, then ends every process that the lane's hooks started. Nothing in the profile can prevent that.

use ccam_protocol::{LaneId, Notice, Reply, Slug, Stopped};

use crate::failure::{Context, Result};
use crate::host::{Host, SlotDir};
use crate::job::Job;
use crate::requester::Requester;
use crate::stack::stop::{GRACE, Stop, stop_stack};

pub fn run(job: &Job) -> Result<Reply> {
    let was_running = stop_stack(job, Stop::Asked)? || job.follows_interrupt;
    let stopped = Stopped { lane: job.lane, slug: job.record()?.lane.slug, was_running, notices: job.take_notices() };
    Ok(Reply::Down { lanes: vec![stopped] })
}

/// Stacks outlive a store that was deleted, and their records still prove which processes are theirs.
pub fn stacks_without_lanes(host: &Host, requester: &Requester) -> Result<Vec<Stopped>> {
    let entries = host.root.state_dir().read_dir().into_iter().flatten().flatten();
    let slots = entries.filter_map(|entry| entry.file_name().to_str()?.strip_prefix("lane")?.parse::<u16>().ok());
    let mut stopped = Vec::new();
    for slot in slots {
        let dir = SlotDir::of(&host.root, slot);
        let Some(lane) = host.stack_in(&dir, LaneId(0)).recorded_lane().map(LaneId) else { continue };
        // Asked only now, since a lane has its slot before it starts anything.
        if host.store.read(|tables| tables.taken_slots())?.contains(&slot) {
            continue;
        }
        let was_running = host.stack_in(&dir, lane).end_all(&[], &requester.family(), GRACE).to("stop a stack")?;
        let message = format!("the stack in slot {slot} belonged to no known lane, so no `stop` hook was run");
        let (slug, notices) = (Slug::from_title(&format!("slot {slot}")), vec![Notice { warning: true, message }]);
        stopped.extend(was_running.then_some(Stopped { lane, slug, was_running, notices }));
    }
    Ok(stopped)
}
