//! Drops databases and flushes Redis numbers. Each function takes a value that only the store's record can make.

use std::path::PathBuf;

use ccam_protocol::{Error, UndoId};
use ccam_state::{RedisNumber, SpentDatabase};

use super::{Ours, record};
use crate::data::{keyfile, postgres, redis};
use crate::failure::Result;
use crate::fault;
use crate::host::{Host, now};
use crate::inspect::data::{postgres_at, redis_at};
use crate::requester::Requester;

/// How long we go on trying to drop a database before taking its server to be gone.
const PATIENCE_DAYS: i64 = 30;

/// Whether the lane's keys may have changed since they were saved.
#[derive(Clone, Copy, PartialEq)]
pub enum Copied {
    JustNow,
    Earlier,
}

pub fn keys_folder(host: &Host, record: UndoId) -> Result<PathBuf> {
    Ok(Ours::undo_record(&host.root, record)?.path().join(record::REDIS))
}

/// Does nothing unless the store names a record that holds the keys.
pub fn flush(host: &Host, session: &mut redis::Session, held: &RedisNumber, copied: Copied) -> Result<()> {
    let Some(record) = held.saved_in() else { return Ok(()) };
    let mut selected = session.select(held.number())?;
    if selected.count()? > 0 {
        if copied == Copied::Earlier {
            keyfile::append(&keys_folder(host, record)?, |sink| selected.dump(sink))?;
        }
        selected.run("flush the lane's Redis database", "FLUSHDB")?;
    }
    fault::checkpoint("redis:flushed");
    host.store.write(|tables| tables.settle_flush(held))?;
    Ok(())
}

/// Flushes the number, and lets another lane have it.
pub fn free(host: &Host, requester: &Requester, held: &RedisNumber, copied: Copied) -> Result<()> {
    let freed = redis_at(held.place(), requester).and_then(|mut session| {
        flush(host, &mut session, held, copied)?;
        session.release(held.number(), &host.root.state_dir())
    });
    // With no flush owed, it is not worth waiting for the server.
    if let (Err(error), Some(_)) = (freed, held.saved_in()) {
        return Err(Error {
            message: format!("Redis database {} is not flushed yet: {error}", held.number()),
            ..error
        });
    }
    fault::checkpoint("redis:released");
    host.store.write(|tables| tables.forget_redis(held))?;
    Ok(())
}

/// Comes before records are dropped, since a number is flushed only while a record can take its keys.
pub fn free_spent_numbers(host: &Host, requester: &Requester) -> Result<Vec<Error>> {
    let spent = host.store.read(|tables| tables.spent_redis_numbers())?;
    Ok(spent.iter().filter_map(|held| free(host, requester, held, Copied::Earlier).err()).collect())
}

pub fn drop_spent_databases(host: &Host, requester: &Requester) -> Result<Vec<Error>> {
    let (mut failures, mut unreachable) = (Vec::new(), Vec::new());
    for spent in host.store.read(|tables| tables.spent_databases())? {
        let (name, place) = (spent.database().name(), spent.database().place());
        // One wait for each server that is down.
        let session = match unreachable.iter().find(|(known, _)| known == place) {
            Some((_, error)) => Err(Error::clone(error)),
            None => postgres_at(place, requester).inspect_err(|error| unreachable.push((place.clone(), error.clone()))),
        };
        if let Err(error) = session.and_then(|mut session| drop_database(&mut session, &spent)) {
            let since = host.store.write(|tables| tables.note_failed_drop(name, now()))?;
            let is_hopeless = now() - since > PATIENCE_DAYS * 24 * 3600;
            let outcome = if is_hopeless { "is left for you to drop" } else { "waits for a later `ccamctl gc`" };
            failures.push(Error { message: format!("database {name} {outcome}: {error}"), ..error });
            if !is_hopeless {
                continue;
            }
        }
        fault::checkpoint("database:dropped");
        host.store.write(|tables| tables.forget_database(name))?;
    }
    Ok(failures)
}

fn drop_database(session: &mut postgres::Session, spent: &SpentDatabase) -> Result<()> {
    let name = spent.database().name();
    session.run_on(name, "drop", &format!("DROP DATABASE IF EXISTS {} WITH (FORCE)", postgres::quoted(name)))
}
