//! `show`: one lane, with all that the store and git know of it. No server is asked.

use ccam_protocol::{Holdings, LaneId, Listed, LiveAgent, StackState};
use ccam_state::Position;

use super::list;
use crate::agents::{Presence, status};
use crate::failure::Result;
use crate::host::{Host, shown};
use crate::lane::last_error;
use crate::requester::Requester;

pub fn run(host: &Host, requester: &Requester, id: LaneId, stack: StackState, brief: bool) -> Result<Listed> {
    let listed = from_store(host, id, stack)?;
    if brief || listed.lane.source_repo.is_none() {
        return Ok(listed);
    }
    let mut siblings = host.records()?;
    siblings.retain(|record| record.lane.source_repo == listed.lane.source_repo);
    let reviewed = list::add_review(host, requester, &siblings, vec![listed.clone()]);
    Ok(reviewed.map_or_else(|failure| Listed { git_error: Some(failure.message), ..listed }, |mut all| all.remove(0)))
}

fn from_store(host: &Host, id: LaneId, stack: StackState) -> Result<Listed> {
    let record = host.record(id)?;
    let (stages, mut databases, redis) =
        host.store.read(|tables| Ok((tables.stages(id)?, tables.databases_of_lane(id)?, tables.redis_of_lane(id)?)))?;
    databases.retain(|database| database.position != Position::Absent);
    let describe =
        |it: &Presence| LiveAgent { agent: it.agent, status: it.status, pid: it.identity().map(|process| process.pid) };
    let holdings = Holdings {
        own_branch: record.lane.own_branch.clone(),
        database: databases.iter().find(|it| it.role.is_main()).map(|it| it.name.clone()),
        databases: databases.into_iter().map(|it| it.name).collect(),
        redis_db: redis.iter().find(|held| held.role.is_main()).map(|held| held.number),
        agents: status::live(host, id)?.iter().map(describe).collect(),
    };
    let stack_error = host.slot_dir(&record.lane).and_then(|dir| last_error::read(&dir));
    Ok(Listed {
        stack_error,
        problem: record.setup.problem.clone(),
        lane: shown(record),
        stack,
        git: None,
        progress: None,
        git_error: None,
        stages: Some(stages),
        holdings: Some(holdings),
    })
}
