//! Gives a lane its own PostgreSQL and Redis databases, and names them in its variables.

use std::path::Path;

use ccam_protocol::{Check, Kind, Lane};
use ccam_state::{Place, RedisNumber};

use super::{Job, data_undo};
use crate::data::{self, Engine, ServerUrl, postgres, redis};
use crate::destroy::data::Copied;
use crate::failure::Result;
use crate::fault;
use crate::host::Host;
use crate::inspect::data::{server_in, url_at, url_of};
use crate::profile::variables::{self, Variables};
use crate::profile::{Profile, Server};
use crate::requester::Requester;

/// Gives the lane what its profile asks for and it lacks. True if a fresh database was just made.
pub fn ensure(job: &Job, lane: &Lane, profile: &Profile, is_trusted: bool) -> Result<bool> {
    if lane.kind != Kind::Managed {
        return Ok(false);
    }
    let (database, number) =
        job.host.store.read(|tables| Ok((tables.database_of_lane(lane.id)?, tables.redis_of_lane(lane.id)?)))?;
    let wanted = Wanted { job, lane, profile, is_trusted };
    // Redis goes first, so that no failure can hide that a database is fresh.
    if let Some((url, place)) = wanted.lacking(Engine::Redis, number.as_ref().map(|it| it.place()))? {
        take_number(job, &url, &place)?;
    }
    data_undo::settle(job, Copied::Earlier)?;
    let Some((url, place)) = wanted.lacking(Engine::Postgres, database.as_ref().map(|it| it.place()))? else {
        return Ok(false);
    };
    create_database(job, lane, &url, &place, profile.keys.db_template.as_deref()).map(|()| true)
}

/// Contacts no server. What the profile asks for and the lane lacks is empty.
pub fn variables(
    host: &Host,
    requester: &Requester,
    lane: &Lane,
    profile: &Profile,
    is_trusted: bool,
) -> Result<Variables> {
    let (database, number, load) = host.store.read(|tables| {
        Ok((tables.database_of_lane(lane.id)?, tables.redis_of_lane(lane.id)?, tables.owed_load(lane.id)?))
    })?;
    // Until its keys are as they should be, whatever a program wrote there would be flushed or overwritten.
    let number = number.filter(|held| held.saved_in().is_none() && load.is_none());
    let mut variables = variables::withheld(Some(&profile.keys));
    for (engine, keys, held) in [
        (Engine::Postgres, ["DB_NAME", "DATABASE_URL"], database.as_ref().map(|it| (it.name().into(), it.place()))),
        (Engine::Redis, ["REDIS_DB", "REDIS_URL"], number.as_ref().map(|it| (it.number().to_string(), it.place()))),
    ] {
        let Some((name, place)) = held.filter(|_| usable(profile, engine, is_trusted).is_some()) else { continue };
        let url = url_at(place, engine, requester).map(|url| url.with_database(&name).reveal()).unwrap_or_default();
        variables.extend(keys.map(String::from).into_iter().zip([name, url]));
    }
    Ok(variables)
}

fn usable(profile: &Profile, engine: Engine, is_trusted: bool) -> Option<&Server> {
    server_in(&profile.keys, engine).filter(|server| is_trusted || matches!(server, Server::Url(_)))
}

struct Wanted<'a> {
    job: &'a Job,
    lane: &'a Lane,
    profile: &'a Profile,
    is_trusted: bool,
}

impl Wanted<'_> {
    /// The server on which the lane has yet to get a database. `held` is where it has one.
    fn lacking(&self, engine: Engine, held: Option<&Place>) -> Result<Option<(ServerUrl, Place)>> {
        let Self { job, lane, profile, is_trusted } = *self;
        let Some(server) = usable(profile, engine, is_trusted) else { return Ok(None) };
        let url = url_of(server, engine, &job.requester);
        if let Some(place) = held {
            let moving = match engine {
                Engine::Postgres => "`ccamctl reset` starts afresh on the server that DATABASE names",
                Engine::Redis => "`ccamctl remove`, then `ccamctl undo`, moves it to the server that REDIS names",
            };
            let current = url_at(place, engine, &job.requester).map_err(|error| {
                let hint = format!("{}, or {moving}", error.hint.as_deref().unwrap_or_default());
                if url.is_ok() { error.hint(hint) } else { error }
            })?;
            if url.is_ok_and(|url| !url.has_same_login(&current)) {
                job.warn([format!("the lane's data stays on {engine} at {}; {moving}", current.address())]);
            }
            return Ok(None);
        }
        let url = url?;
        let source = lane.source_repo.as_ref().unwrap_or(&lane.cwd);
        let profiles = crate::profile::places(&lane.cwd, Some(source)).collect();
        let place = Place { profiles, is_trusted, ..place_of(server, &url, engine, &job.requester, source) };
        Ok(Some((url, place)))
    }
}

fn place_of(server: &Server, url: &ServerUrl, engine: Engine, requester: &Requester, folder: &Path) -> Place {
    let kept = url.without_password().reveal();
    Place {
        has_password: kept != url.reveal(),
        url: kept,
        variable: if let Server::Variable(name) = server { Some(name.clone()) } else { None },
        profiles: Vec::new(),
        is_trusted: false,
        defaults: if engine == Engine::Postgres { postgres::defaults(&requester.env) } else { [].into() },
        folder: folder.into(),
    }
}

/// For `doctor`: connects to each server that a trusted profile names.
pub fn check_servers(profile: &Profile, requester: &Requester) -> Vec<Check> {
    let connect = |engine, server| {
        let url = url_of(server, engine, requester)?;
        let top = profile.dir.ancestors().nth(2).unwrap_or(&profile.dir);
        let place = Place { is_trusted: true, ..place_of(server, &url, engine, requester, top) };
        match engine {
            Engine::Postgres => drop(postgres::Session::open(&url, &place, &requester.env)?),
            Engine::Redis => drop(redis::Session::open(&url, &place)?),
        }
        Ok(format!("answers at {}", url.address()))
    };
    let check = |engine: Engine| {
        let (name, answer) = (engine.to_string().to_lowercase(), connect(engine, server_in(&profile.keys, engine)?));
        Some(answer.map_or_else(|error| Check::broken(&name, error), |message| Check::ok(&name, message)))
    };
    [Engine::Postgres, Engine::Redis].into_iter().filter_map(check).collect()
}

fn create_database(job: &Job, lane: &Lane, url: &ServerUrl, place: &Place, template: Option<&str>) -> Result<()> {
    job.progress("creating the database");
    let (mut session, name) =
        (postgres::Session::open(url, place, &job.requester.env)?, postgres::new_name(&lane.slug));
    job.write(|tables| tables.intend_database(&name, place))?;
    fault::checkpoint("database:intended");
    let created = session.create(&name, template);
    fault::checkpoint("database:created");
    // After a failure it is spent, not forgotten: the server may have made it and lost the line.
    job.write(|tables| tables.give_database(&name, created.is_ok().then_some(lane.id)))?;
    created
}

fn take_number(job: &Job, url: &ServerUrl, place: &Place) -> Result<()> {
    job.progress("choosing a Redis database");
    let mut session = redis::Session::open(url, place)?;
    let (address, identity, highest) = (url.address(), session.identity(), session.highest_number()?);
    let users_own = url.database().and_then(|number| number.parse().ok());
    for number in (1..=highest).rev().filter(|number| Some(*number) != users_own) {
        let Some(held) = job.write(|tables| tables.intend_redis(place, &address, &identity, number))? else { continue };
        fault::checkpoint("redis:intended");
        let claimed = claim(job, &mut session, &held);
        fault::checkpoint("redis:claimed");
        if let Ok(true) = claimed {
            return job.write(|tables| tables.give_redis(&held, job.lane)).map(drop);
        }
        job.write(|tables| tables.forget_redis(&held))?;
        claimed?;
    }
    Err(data::error(
        format!("Redis at {address} has no free database: each number above 0 has keys or belongs to a lane"),
        "remove a lane, flush a database that you no longer need, or raise `databases` in redis.conf",
    ))
}

fn claim(job: &Job, session: &mut redis::Session, held: &RedisNumber) -> Result<bool> {
    Ok(session.select(held.number())?.count()? == 0 && session.claim(held.number(), &job.host.root.state_dir()))
}
