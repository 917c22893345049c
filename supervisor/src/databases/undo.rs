//! How a lane's data goes into an undo record and comes back.
//!
//! An SQL database only changes hands, in the verb's own transaction. Redis keys are copied into the record, and that
//! transaction notes the flush or load that is owed. Any later caller can then bring the servers up to date.

use std::collections::BTreeSet;
use std::path::PathBuf;

use ccam_protocol::{Error, LaneId, UndoId};
use ccam_state::{Database, Position, RedisNumber, StoreError, Summary, Tables, UndoState};

use super::server::Server;
use super::{LaneData, Sessions, keyfile, shelf};
use crate::environment::servers;
use crate::failure::Result;
use crate::fault;
use crate::host::{Host, Ours};

/// In an undo record. It has the main Redis database's keys, and a folder for those of each other one.
pub const KEYS_FOLDER: &str = "redis";

/// Whether the lane's keys may have changed since they were saved.
#[derive(Clone, Copy, PartialEq)]
pub enum Copied {
    JustNow,
    Earlier,
}

fn keys_folder(host: &Host, record: UndoId, part: &str) -> Result<PathBuf> {
    Ok(Ours::undo_record(&host.root, record)?.path().join(KEYS_FOLDER).join(part))
}

fn parts_of(host: &Host, record: UndoId) -> Result<BTreeSet<String>> {
    let top = keys_folder(host, record, "")?;
    let names = top.read_dir().into_iter().flatten().flatten().filter_map(|entry| entry.file_name().into_string().ok());
    Ok(names.chain([String::new()]).filter(|part| keyfile::has_parts(&top.join(part))).collect())
}

/// Belongs in the transaction that lets a reset go ahead, or ends a removal. A lane that `stays` is owed fresh databases
/// under the same names.
pub fn hand_over(tables: &Tables, lane: LaneId, record: UndoId, stays: bool) -> Result<(), StoreError> {
    for database in tables.databases_of_lane(lane)? {
        if database.position != Position::Absent {
            tables.keep_database_in(&database, Some(record))?;
            if stays {
                tables.intend_database(lane, database.engine, &database.role, &database.name, &database.place)?;
            }
        }
    }
    for part in tables.owed_loads(lane)?.keys() {
        tables.load_is_done(lane, part)?;
    }
    tables.redis_of_lane(lane)?.iter().try_for_each(|held| tables.owe_flush(held, record).map(drop))
}

/// Does nothing unless the store names a record that holds the keys.
pub(super) fn flush(host: &Host, sessions: &mut Sessions, held: &RedisNumber, copied: Copied) -> Result<()> {
    let Some(record) = held.saved_in else { return Ok(()) };
    let session = sessions.redis(&held.place)?;
    match copied {
        Copied::JustNow => session.select(held.number)?.clear()?,
        Copied::Earlier => session
            .shelve(&held.number.to_string(), &keys_folder(host, record, &held.role.part())?.to_string_lossy())?,
    }
    fault::checkpoint("redis:flushed")?;
    host.store.write(|tables| tables.flush_is_done(held))?;
    Ok(())
}

/// The data that an undo brings back. What its record does not hold, the lane keeps.
pub struct Return {
    record: UndoId,
    databases: Vec<Database>,
    parts: BTreeSet<String>,
    /// Whether the lane has data in the way, which needs a record of its own. An SQL database always counts, since we
    /// cannot compare its rows.
    pub displaces: bool,
}

impl Return {
    /// Belongs in the transaction that lets the undo go ahead.
    pub fn swap(&self, tables: &Tables, lane: LaneId, redo: Option<UndoId>) -> Result<(), StoreError> {
        for newer in tables.databases_of_lane(lane)?.iter().filter(|it| self.replaces(it)) {
            tables.keep_database_in(newer, redo.filter(|_| newer.position != Position::Absent))?;
        }
        self.databases.iter().try_for_each(|database| tables.give_database(database, lane).map(drop))?;
        if let Some(redo) = redo {
            let newer = tables.redis_of_lane(lane)?.into_iter().filter(|it| self.parts.contains(&it.role.part()));
            newer.into_iter().try_for_each(|held| tables.owe_flush(&held, redo).map(drop))?;
        }
        self.parts.iter().try_for_each(|part| tables.owe_load(lane, part, self.record).map(drop))
    }

    fn replaces(&self, newer: &Database) -> bool {
        self.databases.iter().any(|older| older.role.is_same_as(&newer.role))
    }
}

impl LaneData<'_> {
    /// Copies the lane's Redis keys into a record that is still pending. With `gives_up`, the keys on a server that
    /// cannot be reached are left there.
    pub fn save(&mut self, record: UndoId, gives_up: bool) -> Result<()> {
        if gives_up {
            for held in self.read(|tables| tables.redis_of_lane(self.lane))? {
                if super::count_keys(&mut self.sessions, &held).is_err() {
                    self.leave_number(&held)?;
                }
            }
        }
        self.save_parts(record, &|_| true)
    }

    pub fn save_displaced(&mut self, returning: &Return, redo: UndoId) -> Result<()> {
        self.save_parts(redo, &|part| returning.parts.contains(part))
    }

    fn save_parts(&mut self, record: UndoId, is_wanted: &dyn Fn(&str) -> bool) -> Result<()> {
        let (host, lane) = (self.host, self.lane);
        let (numbers, loads) = self.read(|tables| Ok((tables.redis_of_lane(lane)?, tables.owed_loads(lane)?)))?;
        let parts: BTreeSet<_> = numbers.iter().map(|held| held.role.part()).chain(loads.keys().cloned()).collect();
        for part in parts.iter().filter(|part| is_wanted(part)) {
            let size = keyfile::append(&keys_folder(host, record, part)?, |sink| {
                if let Some(load) = loads.get(part) {
                    keyfile::read(&keys_folder(host, *load, part)?, sink)?;
                }
                let Some(held) = numbers.iter().find(|held| held.role.part() == *part) else { return Ok(()) };
                flush(host, &mut self.sessions, held, Copied::Earlier)?;
                self.sessions.redis(&held.place)?.select(held.number)?.dump(sink)
            })?;
            fault::checkpoint("redis:saved")?;
            self.write(|tables| {
                let pending = tables.undo_records(UndoState::Saving)?.into_iter().find(|(id, _)| *id == record);
                pending
                    .map(|(id, it)| tables.describe_undo_record(id, &Summary { bytes: it.bytes + size, ..it }))
                    .transpose()
            })?;
        }
        Ok(())
    }

    pub fn plan_return(&mut self, record: UndoId) -> Result<Return> {
        let lane = self.lane;
        let (saved, newer) =
            self.read(|tables| Ok((tables.databases_of_record(record)?, tables.databases_of_lane(lane)?)))?;
        let mut databases = Vec::new();
        for database in saved {
            // A server that cannot be asked stops nothing.
            let server = self.sessions.sql(&database.place).map_err(Error::from);
            if server.and_then(|server| shelf::is_on_server(server, &database, database.position)) != Ok(false) {
                databases.push(database);
                continue;
            }
            let has_newer = newer.iter().any(|it| it.role.is_same_as(&database.role));
            let instead = if has_newer { "keeps the one that it has" } else { "starts with a fresh one" };
            self.write(|tables| tables.forget_database(&database))?;
            (self.warn)(format!(
                "the saved copy of database {} is gone from the server, so the lane {instead}",
                database.name
            ));
        }
        let mut returning = Return { record, databases, parts: parts_of(self.host, record)?, displaces: false };
        let (numbers, loads) = self.read(|tables| Ok((tables.redis_of_lane(lane)?, tables.owed_loads(lane)?)))?;
        returning.displaces = newer.iter().any(|it| it.position != Position::Absent && returning.replaces(it))
            || loads.keys().any(|part| returning.parts.contains(part));
        for held in numbers.iter().filter(|held| returning.parts.contains(&held.role.part())) {
            returning.displaces |= super::count_keys(&mut self.sessions, held)? > 0;
        }
        Ok(returning)
    }

    /// Does the flushes and the loads that the lane's Redis numbers are owed.
    pub(super) fn finish_redis_work(&mut self, copied: Copied) -> Result<()> {
        let lane = self.lane;
        let (numbers, loads) = self.read(|tables| Ok((tables.redis_of_lane(lane)?, tables.owed_loads(lane)?)))?;
        for held in numbers {
            flush(self.host, &mut self.sessions, &held, copied)?;
            let part = held.role.part();
            let Some(record) = loads.get(&part) else { continue };
            let folder = keys_folder(self.host, *record, &part)?;
            self.sessions.redis(&held.place)?.unshelve(&folder.to_string_lossy(), &held.number.to_string())?;
            fault::checkpoint("redis:loaded")?;
            self.write(|tables| tables.load_is_done(lane, &part))?;
        }
        Ok(())
    }

    /// For a verb that is past its point of no return: takes what `record` now holds out of the programs' reach. The
    /// lane's set-up or a sweep tries again after a failure.
    pub fn put_away(&mut self, record: Option<UndoId>, copied: Copied) {
        let kept = record.map(|record| self.read(|tables| tables.databases_of_record(record)));
        for database in kept.into_iter().flatten().flatten() {
            if let Err(refusal) = shelf::put_away(self.host, &mut self.sessions, &database) {
                (self.warn)(format!("database {} keeps its name for now: {}", database.name, Error::from(refusal)));
            }
        }
        if let Err(failure) = self.finish_redis_work(copied) {
            tracing::warn!(lane = %self.lane, "{failure}");
        }
    }

    /// For an undo that is past its point of no return. The lane's set-up tries again after a failure, and reports it.
    pub fn take_back(&mut self) {
        let databases = self.read(|tables| tables.databases_of_lane(self.lane)).unwrap_or_default();
        for database in databases.iter().filter(|it| matches!(it.position, Position::Shelved | Position::Moving)) {
            if let Err(refusal) = shelf::bring_into_use(self.host, &mut self.sessions, database, shelf::Origin::Blank) {
                tracing::warn!(lane = %self.lane, "{}", Error::from(refusal));
            }
        }
    }

    /// For a removal that is past its point of no return. What cannot be flushed now is left to a later sweep.
    pub fn free_numbers(&mut self, record: UndoId, copied: Copied) -> Result<()> {
        let numbers = self.write(|tables| {
            tables.redis_of_lane(self.lane)?.iter().try_for_each(|held| tables.owe_flush(held, record).map(drop))?;
            tables.redis_of_lane(self.lane)
        })?;
        for held in numbers {
            if let Err(failure) = crate::databases::undo::free(self.host, &mut self.sessions, &held, copied) {
                (self.warn)(failure.message);
            }
        }
        Ok(())
    }

    /// For a lane that goes without an undo record: its data stays on the servers, and is no longer ours.
    pub fn leave_behind(&mut self) -> Result<()> {
        let databases = self.read(|tables| tables.databases_of_lane(self.lane))?;
        for database in databases.iter().filter(|it| it.position != Position::Absent) {
            let (engine, address) = (database.engine, servers::recorded(&database.place)?.address());
            let name = if database.position == Position::Shelved { &database.shelf } else { &database.name };
            self.write(|tables| tables.forget_database(database))?;
            (self.warn)(format!("database {name} stays on {engine} at {address}, for you to drop"));
        }
        self.read(|tables| tables.redis_of_lane(self.lane))?.iter().try_for_each(|held| self.leave_number(held))
    }

    fn leave_number(&self, held: &RedisNumber) -> Result<()> {
        let address = servers::recorded(&held.place)?.address();
        self.write(|tables| tables.forget_redis(held))?;
        (self.warn)(format!(
            "any keys in database {} stay on Redis at {address}, neither saved nor flushed",
            held.number
        ));
        Ok(())
    }
}

/// Flushes the number, and lets another lane have it.
pub fn free(host: &Host, sessions: &mut Sessions, held: &RedisNumber, copied: Copied) -> Result<()> {
    let freed = flush(host, sessions, held, copied)
        .and_then(|()| sessions.redis(&held.place)?.release(held.number, &host.root.state_dir()));
    // With no flush owed, it is not worth waiting for the server.
    if let (Err(error), Some(_)) = (freed, held.saved_in) {
        return Err(Error { message: format!("Redis database {} is not flushed yet: {error}", held.number), ..error });
    }
    fault::checkpoint("redis:released")?;
    host.store.write(|tables| tables.forget_redis(held))?;
    Ok(())
}
