//! Opens a session with each server once, and waits only once for one that is down.

use std::ffi::OsStr;

use ccam_protocol::Environment;
use ccam_state::{Engine, Place};

use super::server::{Refusal, Server};
use super::{mysql, postgres, redis};
use crate::environment::address::ServerUrl;
use crate::environment::servers;

type Opened<T> = Vec<(Place, Result<T, Refusal>)>;

pub struct Sessions<'a> {
    env: &'a Environment,
    sql: Opened<Box<dyn Server>>,
    redis: Opened<redis::Session>,
}

impl<'a> Sessions<'a> {
    pub fn new(env: &'a Environment) -> Self {
        Self { env, sql: Vec::new(), redis: Vec::new() }
    }

    pub fn env(&self) -> &'a Environment {
        self.env
    }

    /// With a server that the store has recorded.
    pub fn sql(&mut self, place: &Place) -> Result<&mut dyn Server, Refusal> {
        let env = self.env;
        let open = || {
            // `PGPASSWORD` may stand in for a password that was in the URL.
            let has_other = place.is_trusted && env.contains_key(OsStr::new("PGPASSWORD"));
            let url =
                servers::url_at(place, env).or_else(|it| if has_other { servers::recorded(place) } else { Err(it) });
            open_sql(&url?, place, env)
        };
        Ok(&mut **once(&mut self.sql, place, open)?)
    }

    /// With a server that the project names. Returns its place, which says by then what kind of server it is.
    pub fn first_sql(&mut self, url: &ServerUrl, place: &Place) -> Result<(Engine, Place), Refusal> {
        let mut attempt = |engine: Engine| {
            let url = url.with_engine(engine);
            let place = Place { url: url.without_password().reveal(), ..place.clone() };
            once(&mut self.sql, &place, || open_sql(&url, &place, self.env))?;
            Ok((engine, place))
        };
        match url.engine {
            // A MySQL server speaks first, so a PostgreSQL client learns at once that it has the wrong one.
            Engine::Sql => attempt(Engine::Postgres).or_else(|refusal| match refusal {
                Refusal::Unreachable(_) => attempt(Engine::Mysql),
                Refusal::Other(_) if url.database().port.is_none() => attempt(Engine::Mysql).map_err(|_| refusal),
                Refusal::Other(_) => Err(refusal),
            }),
            engine => attempt(engine),
        }
    }

    pub(super) fn redis(&mut self, place: &Place) -> Result<&mut redis::Session, Refusal> {
        once(&mut self.redis, place, || redis::Session::open(&servers::url_at(place, self.env)?, place))
    }

    pub(super) fn first_redis(&mut self, url: &ServerUrl, place: &Place) -> Result<&mut redis::Session, Refusal> {
        once(&mut self.redis, place, || redis::Session::open(url, place))
    }

    /// With a server of any kind that the project names.
    pub fn any(&mut self, url: &ServerUrl, place: &Place) -> Result<&mut dyn Server, Refusal> {
        if url.engine == Engine::Redis {
            return Ok(self.first_redis(url, place)?);
        }
        let (_, place) = self.first_sql(url, place)?;
        self.sql(&place)
    }
}

fn open_sql(url: &ServerUrl, place: &Place, env: &Environment) -> Result<Box<dyn Server>, Refusal> {
    Ok(match url.engine {
        Engine::Mysql => Box::new(mysql::Session::open(url, place)?),
        _ => Box::new(postgres::Session::open(url, place, env)?),
    })
}

fn once<'a, T>(
    opened: &'a mut Opened<T>,
    place: &Place,
    open: impl FnOnce() -> Result<T, Refusal>,
) -> Result<&'a mut T, Refusal> {
    let index = opened.iter().position(|(known, _)| known == place).unwrap_or_else(|| {
        opened.push((place.clone(), open()));
        opened.len() - 1
    });
    opened[index].1.as_mut().map_err(|refusal| refusal.clone())
}
