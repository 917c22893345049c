//! Gives a lane its own PostgreSQL and Redis databases, and names them in its variables.

use std::path::Path;

use ccam_protocol::{Check, Error, Kind, Lane};
use ccam_state::{Place, RedisNumber};

use super::{Job, data_undo, setup, trust};
use crate::data::{self, Engine, ServerUrl, postgres, redis};
use crate::destroy::data::Copied;
use crate::failure::Result;
use crate::fault;
use crate::host::Host;
use crate::inspect::data::{postgres_at, server_in, url_at, url_of};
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
        return database.map_or(Ok(false), |held| wanted.make_again_if_dropped(held.name(), held.place()));
    };
    create_database(job, lane, &url, &place, profile.keys.db_template.as_deref()).map(|()| true)
}

/// A URL that the profile asks for, and that is empty.
pub struct Gap {
    pub variable: &'static str,
    pub cause: String,
    engine: Engine,
    /// The database that the lane has all the same, and its server without the password.
    held: Option<(String, String)>,
}

impl Gap {
    /// Whether a value that was written earlier leads to the lane's own database.
    pub fn is_filled_by(&self, value: &str) -> bool {
        let parse = |text| ServerUrl::parse(self.engine, text).ok();
        let (Some((name, server)), Some(url)) = (&self.held, parse(value)) else { return false };
        url.database().as_ref() == Some(name) && parse(server).is_some_and(|server| server.address() == url.address())
    }
}

/// Contacts no server. What the profile asks for and the lane lacks is empty.
pub fn variables(
    host: &Host,
    requester: &Requester,
    lane: &Lane,
    profile: &Profile,
    is_trusted: bool,
) -> Result<(Variables, Vec<Gap>)> {
    let (database, number, load) = host.store.read(|tables| {
        Ok((tables.database_of_lane(lane.id)?, tables.redis_of_lane(lane.id)?, tables.owed_load(lane.id)?))
    })?;
    // Until its keys are as they should be, whatever a program wrote there would be flushed or overwritten.
    let number = number.filter(|held| held.saved_in().is_none() && load.is_none());
    let mut variables = variables::withheld(Some(&profile.keys));
    let mut gaps = Vec::new();
    for (engine, [name_key, url_key], held) in [
        (Engine::Postgres, ["DB_NAME", "DATABASE_URL"], database.as_ref().map(|it| (it.name().into(), it.place()))),
        (Engine::Redis, ["REDIS_DB", "REDIS_URL"], number.as_ref().map(|it| (it.number().to_string(), it.place()))),
    ] {
        let Some(server) = server_in(&profile.keys, engine) else { continue };
        let cause = match &held {
            _ if usable(profile, engine, is_trusted).is_none() => {
                setup::untrusted(&format!("{} is not followed", engine.profile_key()), profile, lane)
            }
            Some((name, place)) => {
                variables.insert(name_key.into(), name.clone());
                match url_at(place, engine, requester) {
                    Ok(url) => {
                        variables.insert(url_key.into(), url.with_database(name).reveal());
                        continue;
                    }
                    Err(error) => in_words(error),
                }
            }
            None => url_of(server, engine, requester).map_or_else(in_words, |_| {
                format!("the lane's {engine} database is not ready; `ccamctl up {}` sets it up", lane.id)
            }),
        };
        gaps.push(Gap { variable: url_key, cause, engine, held: held.map(|(name, place)| (name, place.url.clone())) });
    }
    Ok((variables, gaps))
}

fn in_words(Error { message, hint, .. }: Error) -> String {
    hint.iter().fold(message, |message, hint| format!("{message}; {hint}"))
}

/// True only if the server says so. One that cannot be asked stops nothing.
pub fn was_dropped(job: &Job, name: &str, place: &Place) -> bool {
    postgres_at(place, &job.requester).and_then(|mut session| session.has(name)).is_ok_and(|has| !has)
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
    /// True if it did.
    fn make_again_if_dropped(&self, name: &str, place: &Place) -> Result<bool> {
        let Self { job, profile, is_trusted, .. } = *self;
        if usable(profile, Engine::Postgres, is_trusted).is_none() || !was_dropped(job, name, place) {
            return Ok(false);
        }
        // In case the daemon dies once it is made.
        setup::start_data_afresh(job)?;
        postgres_at(place, &job.requester)?.create(name, profile.keys.db_template.as_deref())?;
        job.warn([format!("database {name} was gone from the server, so it was made afresh")]);
        Ok(true)
    }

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
        let source = trust::repository_of(lane);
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
