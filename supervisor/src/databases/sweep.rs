//! Drops the databases and frees the Redis numbers that nobody holds.

use ccam_protocol::{Error, Verb};

use super::undo::free;
use super::{Copied, Sessions, shelf};
use crate::failure::Result;
use crate::fault;
use crate::host::{Host, now};

/// How long we go on trying to drop a database before taking its server to be gone.
const PATIENCE_DAYS: i64 = 30;

/// Comes before records are dropped, since a number is flushed only while a record can take its keys.
pub fn free_spent_numbers(host: &Host, sessions: &mut Sessions) -> Result<Vec<Error>> {
    let spent = host.store.read(|tables| tables.spent_redis_numbers())?;
    Ok(spent.iter().filter_map(|held| free(host, sessions, held, Copied::Earlier).err()).collect())
}

/// It also shelves those of undo records that a verb could not.
pub fn drop_spent_databases(host: &Host, sessions: &mut Sessions) -> Result<Vec<Error>> {
    for database in host.store.read(|tables| tables.databases_to_shelve())? {
        if let Err(refusal) = shelf::put_away(host, sessions, &database) {
            tracing::info!("{}", Error::from(refusal));
        }
    }
    let mut failures = Vec::new();
    for spent in host.store.read(|tables| tables.spent_databases())? {
        let database = spent.database();
        if let Err(error) = shelf::drop_spent(host, sessions, &spent).map_err(Error::from) {
            let since = host.store.write(|tables| tables.note_failed_drop(database, now()))?;
            let is_hopeless = now() - since > PATIENCE_DAYS * 24 * 3600;
            let outcome = if is_hopeless {
                "is left for you to drop".into()
            } else {
                format!("waits for a later {}", Verb::Gc.step())
            };
            let name = if database.position == ccam_state::Position::InUse { &database.name } else { &database.shelf };
            failures.push(Error { message: format!("database {name} {outcome}: {error}"), ..error });
            if !is_hopeless {
                continue;
            }
        }
        fault::checkpoint("database:dropped")?;
        host.store.write(|tables| tables.forget_database(database))?;
    }
    Ok(failures)
}
