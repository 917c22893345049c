//! Brings an SQL database to where its holder needs it: in use for a lane, and on its shelf for anyone else.
//!
//! The store says who holds a database, and changes in one transaction. The server follows, here, however late.

use std::collections::BTreeMap;
use std::sync::Arc;

use ccam_protocol::Hook;
use ccam_state::{Database, Position, SpentDatabase};
use parking_lot::{ArcMutexGuard, Mutex, RawMutex};

use super::Sessions;
use super::server::{Refusal, Server};
use crate::environment::servers;
use crate::failure::Result;
use crate::fault;
use crate::host::Host;

fn set_position(host: &Host, database: &Database, position: Position) -> Result<()> {
    host.store.write(|tables| tables.set_position(database, position))?;
    Ok(())
}

/// Does nothing if a lane holds the database by now.
pub fn put_away(host: &Host, sessions: &mut Sessions, database: &Database) -> Result<(), Refusal> {
    let _name = lock(&database.name);
    put_away_locked(host, sessions, database)
}

fn put_away_locked(host: &Host, sessions: &mut Sessions, database: &Database) -> Result<(), Refusal> {
    let now = host.store.read(|tables| tables.database_now(database)).map_err(ccam_protocol::Error::from)?;
    let has_its_name = |it: &Database| matches!(it.position, Position::Moving | Position::InUse);
    let Some(database) = now.filter(|it| it.lane.is_none() && has_its_name(it)) else { return Ok(()) };
    let server = sessions.sql(&database.place)?;
    set_position(host, &database, Position::Moving)?;
    fault::checkpoint("database:shelving")?;
    server.shelve(&database.name, &database.shelf)?;
    fault::checkpoint("database:shelved")?;
    Ok(set_position(host, &database, Position::Shelved)?)
}

/// What a new database starts as.
#[derive(Clone, Copy)]
pub enum Origin<'a> {
    Blank,
    /// The main one is a copy of the user's database of that name.
    Named(&'a str),
    /// A copy of the template with that key, if there is one.
    Migrated(&'a str),
}

/// What became of a lane's database.
#[derive(PartialEq)]
pub enum Outcome {
    WasThere,
    Created,
    /// Somebody had dropped it.
    CreatedAgain,
}

/// For a database that a lane holds.
pub fn bring_into_use(
    host: &Host,
    sessions: &mut Sessions,
    database: &Database,
    origin: Origin,
) -> Result<Outcome, Refusal> {
    let _name = lock(&database.name);
    let namesakes =
        host.store.read(|tables| tables.databases_named(&database.name)).map_err(ccam_protocol::Error::from)?;
    namesakes.iter().try_for_each(|other| put_away_locked(host, sessions, other))?;
    let position = namesakes.iter().find(|it| it.shelf == database.shelf).map_or(database.position, |it| it.position);
    let server = sessions.sql(&database.place)?;
    let outcome = match position {
        Position::Absent => Outcome::Created,
        Position::InUse if server.has(&database.name)? => return Ok(Outcome::WasThere),
        _ if is_on_server(server, database, position)? => Outcome::WasThere,
        _ => Outcome::CreatedAgain,
    };
    if outcome != Outcome::WasThere {
        create(host, server, database, origin)?;
    }
    set_position(host, database, Position::Moving)?;
    fault::checkpoint("database:unshelving")?;
    server.unshelve(&database.shelf, &database.name)?;
    fault::checkpoint("database:unshelved")?;
    set_position(host, database, Position::InUse)?;
    Ok(outcome)
}

/// While it is on its shelf, its name may be another's.
pub fn is_on_server(server: &mut dyn Server, database: &Database, position: Position) -> Result<bool> {
    Ok(server.has(&database.shelf)? || position != Position::Shelved && server.has(&database.name)?)
}

fn create(host: &Host, server: &mut dyn Server, database: &Database, origin: Origin) -> Result<()> {
    host.store.write(|tables| {
        // `migrate` and `seed` are due again.
        let lane = database.lane.filter(|_| database.role.is_main());
        if let Some(mut record) = lane.map(|lane| tables.lane(lane)).transpose()?.flatten() {
            record.setup.done.retain(|hook| hook.prepares_files());
            tables.set_setup(record.lane.id, &record.setup)?;
        }
        tables.set_position(database, Position::Absent)
    })?;
    fault::checkpoint("database:intended")?;
    server.discard(&database.shelf)?;
    match origin {
        Origin::Migrated(key) if copy_template(host, server, database, key)? => {}
        Origin::Named(name) if database.role.is_main() => server.create(&database.shelf, Some(name))?,
        _ => server.create(&database.shelf, None)?,
    }
    fault::checkpoint("database:created")?;
    Ok(())
}

/// False if there is none. One that cannot be copied is given up, with the others of its key.
fn copy_template(host: &Host, server: &mut dyn Server, database: &Database, key: &str) -> Result<bool> {
    let mut templates = host.store.read(|tables| tables.templates())?;
    templates.retain(|it| it.template.as_ref().is_some_and(|template| template.key == key));
    let Some(template) = templates.iter().find(|it| is_counterpart(it, database)) else { return Ok(false) };
    let copied = {
        let _shelf = lock(&template.shelf);
        server.create(&database.shelf, Some(&template.shelf))
    };
    if let Err(failure) = copied {
        tracing::info!("a template was not used: {failure}");
        host.store.write(|tables| templates.iter().try_for_each(|it| tables.give_up_template(it).map(drop)))?;
        return server.discard(&database.shelf).map(|()| false);
    }
    if let Some(lane) = database.lane.filter(|_| database.role.is_main()) {
        host.update_setup(lane, |setup| setup.done.extend([Hook::Migrate, Hook::Seed]))?;
    }
    Ok(true)
}

/// Whether the two have the same role, on the same server and for the same user.
pub fn is_counterpart(one: &Database, other: &Database) -> bool {
    let logins = servers::recorded(&one.place).ok().zip(servers::recorded(&other.place).ok());
    one.role.is_same_as(&other.role)
        && one.place.defaults == other.place.defaults
        && logins.is_some_and(|(one, other)| one.has_same_login(&other))
}

/// Only a shelf is ever dropped, so a name that a lane has by now is safe.
pub fn drop_spent(host: &Host, sessions: &mut Sessions, spent: &SpentDatabase) -> Result<(), Refusal> {
    let database = spent.database();
    put_away(host, sessions, database)?;
    let _shelf = lock(&database.shelf);
    Ok(sessions.sql(&database.place)?.discard(&database.shelf)?)
}

/// Held while a database of that name is made, renamed, copied or dropped.
fn lock(name: &str) -> ArcMutexGuard<RawMutex, ()> {
    static LOCKS: Mutex<BTreeMap<String, Arc<Mutex<()>>>> = Mutex::new(BTreeMap::new());
    let lock = {
        let mut locks = LOCKS.lock();
        locks.retain(|_, lock| Arc::strong_count(lock) > 1);
        locks.entry(name.into()).or_default().clone()
    };
    lock.lock_arc()
}
