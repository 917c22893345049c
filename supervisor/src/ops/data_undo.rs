//! How a lane's data goes into an undo record and comes back.
//!
//! A PostgreSQL database only changes hands, in the verb's own transaction. Redis keys are copied into the record, and
//! that transaction notes the flush or load that is owed, which any later caller can then settle.

use ccam_protocol::{Blocker, Error, Force, LaneId, UndoId};
use ccam_state::{RedisNumber, StoreError, Summary, Tables, UndoState};

use super::Job;
use crate::data::{Engine, ServerUrl, keyfile};
use crate::destroy::data::{self, Copied, keys_folder};
use crate::destroy::save::Pending;
use crate::failure::Result;
use crate::fault;
use crate::inspect::data::{count_keys, redis_at};

fn redis_state(job: &Job) -> Result<(Option<RedisNumber>, Option<UndoId>)> {
    Ok(job.host.store.read(|tables| Ok((tables.redis_of_lane(job.lane)?, tables.owed_load(job.lane)?)))?)
}

/// Copies the lane's Redis keys into a record that is still pending, and abandons the record if that fails.
pub fn save(job: &Job, record: UndoId, force: &Force) -> Result<()> {
    copy_keys(job, record, force).or_else(|error| {
        job.write(|tables| Pending::abandon(record, tables))?;
        Err(Error { message: format!("nothing was discarded, since saving for undo failed: {error}"), ..error })
    })
}

fn copy_keys(job: &Job, record: UndoId, force: &Force) -> Result<()> {
    let (mut held, load) = redis_state(job)?;
    let is_given_up =
        |held: &mut RedisNumber| force.lifts(Blocker::RedisUnreachable) && count_keys(held, &job.requester).is_err();
    if let Some(lost) = held.take_if(is_given_up) {
        leave_number(job, &lost)?;
    }
    if held.is_none() && load.is_none() {
        return Ok(());
    }
    let size = keyfile::append(&keys_folder(&job.host, record)?, |sink| {
        if let Some(load) = load {
            keyfile::read(&keys_folder(&job.host, load)?, sink)?;
        }
        let Some(held) = &held else { return Ok(()) };
        let mut session = redis_at(held.place(), &job.requester)?;
        data::flush(&job.host, &mut session, held, Copied::Earlier)?;
        session.select(held.number())?.dump(sink)
    })?;
    fault::checkpoint("redis:saved");
    job.write(|tables| {
        let pending = tables.undo_records(UndoState::Saving)?.into_iter().find(|(id, _)| *id == record);
        pending.map(|(id, it)| tables.describe_undo_record(id, &Summary { bytes: it.bytes + size, ..it })).transpose()
    })
    .map(drop)
}

/// Belongs in the transaction that lets a reset go ahead, or ends a removal.
pub fn hand_over(tables: &Tables, lane: LaneId, record: UndoId) -> Result<bool, StoreError> {
    tables.keep_database_in(lane, record)?;
    tables.settle_load(lane)?;
    tables.owe_flush(lane, record)
}

/// The data that an undo brings back. What its record does not hold, the lane keeps.
pub struct Return {
    record: UndoId,
    database: Option<String>,
    has_keys: bool,
    /// Whether the lane has data in the way, which needs a record of its own. A database is always taken to.
    pub displaces: bool,
}

impl Return {
    pub fn of(job: &Job, record: UndoId) -> Result<Self> {
        let (mut database, newer) = job
            .host
            .store
            .read(|tables| Ok((tables.database_of_record(record)?, tables.database_of_lane(job.lane)?)))?;
        if let Some(gone) = database.take_if(|it| super::data::was_dropped(job, it.name(), it.place())) {
            let instead = if newer.is_some() { "keeps the one that it has" } else { "starts with a fresh one" };
            job.write(|tables| tables.forget_database(gone.name()))?;
            job.warn([format!("database {} is gone from the server, so the lane {instead}", gone.name())]);
        }
        let ((held, load), has_keys) = (redis_state(job)?, keys_folder(&job.host, record)?.is_dir());
        let newer_keys = held.filter(|_| has_keys).map_or(Ok(0), |held| count_keys(&held, &job.requester))?;
        let displaces = database.is_some() && newer.is_some() || has_keys && (newer_keys > 0 || load.is_some());
        Ok(Self { record, database: database.map(|it| it.name().into()), has_keys, displaces })
    }

    pub fn save_newer(&self, job: &Job, redo: Option<UndoId>) -> Result<()> {
        redo.filter(|_| self.has_keys).map_or(Ok(()), |redo| save(job, redo, &Force::default()))
    }

    /// Belongs in the transaction that lets the undo go ahead.
    pub fn swap(&self, tables: &Tables, lane: LaneId, redo: Option<UndoId>) -> Result<(), StoreError> {
        if let Some(name) = &self.database {
            redo.map(|redo| tables.keep_database_in(lane, redo)).transpose()?;
            tables.give_database(name, Some(lane))?;
        }
        if self.has_keys {
            redo.map(|redo| tables.owe_flush(lane, redo)).transpose()?;
            tables.owe_load(lane, self.record)?;
        }
        Ok(())
    }
}

/// Does the flush and the load that the lane's Redis number is owed.
pub fn settle(job: &Job, copied: Copied) -> Result<()> {
    let (Some(held), load) = redis_state(job)? else { return Ok(()) };
    if held.saved_in().is_none() && load.is_none() {
        return Ok(());
    }
    let mut session = redis_at(held.place(), &job.requester)?;
    data::flush(&job.host, &mut session, &held, copied)?;
    if let Some(record) = load {
        session.select(held.number())?.load(&keys_folder(&job.host, record)?)?;
        fault::checkpoint("redis:loaded");
        job.write(|tables| tables.settle_load(job.lane))?;
    }
    Ok(())
}

/// For a verb that is past its point of no return. The lane's set-up tries again, and reports a failure.
pub fn try_settle(job: &Job, copied: Copied) {
    if let Err(failure) = settle(job, copied) {
        tracing::warn!(lane = %job.lane, "{failure}");
    }
}

/// For a removal that is past its point of no return. What cannot be flushed now is left to a later sweep.
pub fn free_number(job: &Job, record: UndoId, copied: Copied) -> Result<()> {
    let held = job.write(|tables| tables.owe_flush(job.lane, record).and_then(|_| tables.redis_of_lane(job.lane)))?;
    job.warn(held.and_then(|held| data::free(&job.host, &job.requester, &held, copied).err()).map(|it| it.message));
    Ok(())
}

/// For a lane that goes without an undo record: its data stays on the servers, and is no longer ours.
pub fn leave_behind(job: &Job) -> Result<()> {
    if let Some(database) = job.host.store.read(|tables| tables.database_of_lane(job.lane))? {
        let address = ServerUrl::parse(Engine::Postgres, &database.place().url)?.address();
        job.write(|tables| tables.forget_database(database.name()))?;
        job.warn([format!("database {} stays on PostgreSQL at {address}, for you to drop", database.name())]);
    }
    redis_state(job)?.0.map_or(Ok(()), |held| leave_number(job, &held))
}

fn leave_number(job: &Job, held: &RedisNumber) -> Result<()> {
    let address = ServerUrl::parse(Engine::Redis, &held.place().url)?.address();
    job.write(|tables| tables.forget_redis(held))?;
    job.warn([format!("any keys in database {} stay on Redis at {address}, neither saved nor flushed", held.number())]);
    Ok(())
}
