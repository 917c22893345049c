//! Reaching the server that holds a lane's data. Its password is never stored, so each caller has to bring it.

use std::ffi::OsStr;

use ccam_state::{Place, RedisNumber};

use crate::data::{self, Engine, ServerUrl, postgres, redis};
use crate::failure::Result;
use crate::profile::{Keys, Profile, Server};
use crate::requester::Requester;

pub fn server_in(keys: &Keys, engine: Engine) -> Option<&Server> {
    match engine {
        Engine::Postgres => keys.database.as_ref(),
        Engine::Redis => keys.redis.as_ref(),
    }
}

pub fn url_of(server: &Server, engine: Engine, requester: &Requester) -> Result<ServerUrl> {
    match server {
        Server::Url(text) => ServerUrl::parse(engine, text),
        Server::Variable(name) => match requester.env.get(OsStr::new(name)).filter(|text| !text.is_empty()) {
            Some(text) => ServerUrl::parse(engine, &text.to_string_lossy()),
            None => Err(data::error(
                format!("{} names the variable {name}, which is not set", engine.profile_key()),
                format!("export {name} with the URL of the {engine} server"),
            )),
        },
    }
}

/// The recorded server's URL as the profile or the caller now has it, provided that it is still the same login.
pub fn url_at(place: &Place, engine: Engine, requester: &Requester) -> Result<ServerUrl> {
    let recorded = ServerUrl::parse(engine, &place.url)?;
    let profiles = place.profiles.iter().filter_map(|dir| Profile::read(dir.clone()).ok());
    // A variable that a profile has named since may not have been trusted.
    let written =
        profiles.filter_map(|it| server_in(&it.keys, engine).filter(|it| matches!(it, Server::Url(_))).cloned());
    let servers = place.variable.clone().map(Server::Variable).into_iter().chain(written);
    let mut current = servers.filter_map(|server| url_of(&server, engine, requester).ok());
    match current.find(|url| url.has_same_login(&recorded)) {
        Some(url) => Ok(url),
        None if !place.has_password => Ok(recorded),
        None => {
            let source = match &place.variable {
                Some(name) => format!("export {name} with"),
                None => format!("set {} in profile.env to", engine.profile_key()),
            };
            Err(data::error(
                format!("the password for {engine} at {} is not at hand, and is never stored", recorded.address()),
                format!("{source} that server's URL"),
            ))
        }
    }
}

pub fn postgres_at(place: &Place, requester: &Requester) -> Result<postgres::Session> {
    // `PGPASSWORD` may stand in for a password that was in the URL.
    let url = url_at(place, Engine::Postgres, requester).or_else(|lacking| {
        let has_other = place.is_trusted && requester.env.contains_key(OsStr::new("PGPASSWORD"));
        if has_other { ServerUrl::parse(Engine::Postgres, &place.url) } else { Err(lacking) }
    })?;
    postgres::Session::open(&url, place, &requester.env)
}

pub fn redis_at(place: &Place, requester: &Requester) -> Result<redis::Session> {
    redis::Session::open(&url_at(place, Engine::Redis, requester)?, place)
}

pub fn count_keys(held: &RedisNumber, requester: &Requester) -> Result<u64> {
    redis_at(held.place(), requester)?.select(held.number())?.count()
}
