//! Questions to the servers, which change nothing.

use ccam_protocol::Check;
use ccam_state::{Database, Engine, Place, Position, RedisNumber};

use super::server::{Refusal, Server};
use super::{LaneData, Sessions};
use crate::environment::address::ServerUrl;
use crate::environment::literals::Literal;
use crate::environment::{Held, Plan, servers};
use crate::failure::Result;

pub fn count_keys(sessions: &mut Sessions, held: &RedisNumber) -> Result<u64> {
    sessions.redis(&held.place)?.select(held.number)?.count()
}

/// For `doctor`: connects to each server on which a lane would get a database.
pub fn check_servers(sessions: &mut Sessions, plan: &Plan) -> Vec<Check> {
    let mut checks: Vec<Check> = Vec::new();
    for wanted in &plan.wanted {
        let engine = wanted.server.as_ref().map_or(wanted.kind.usual_engine(), |(url, _)| url.engine);
        let name = engine.to_string().to_lowercase();
        let answer =
            wanted.server.clone().and_then(|(url, place)| Ok(sessions.any(&url, &place).map(|_| url.address())?));
        let check = match answer {
            Ok(address) => Check::ok(&name, format!("answers at {address}")),
            Err(error) if wanted.is_chosen => Check::broken(&name, error),
            Err(error) => {
                let fact = format!("{}: {error}", wanted.named_by);
                Check::found(&name, ccam_protocol::Verdict::Warning, fact, error.hint.unwrap_or_default())
            }
        };
        checks.extend(Some(check).filter(|check| !checks.contains(check)));
    }
    checks
}

impl Sessions<'_> {
    /// Whether the literal names a database that exists on this machine. One that we cannot ask about, the app cannot
    /// reach either.
    pub fn finds(&mut self, literal: &Literal, plan: &Plan) -> bool {
        let of_project = plan.wanted.iter().filter_map(|wanted| wanted.server.clone().ok());
        let mut candidates: Vec<(ServerUrl, Place)> = match literal.address() {
            Some(address) => of_project.filter(|(url, _)| url.database().is_on_server_of(&address)).collect(),
            None => of_project.filter(|(url, _)| url.engine != Engine::Redis).collect(),
        };
        let own = literal.login.iter().filter(|login| login.database().is_local());
        candidates.extend(own.map(|login| (login.clone(), servers::place_of(login, self.env(), "/".as_ref()))));
        candidates
            .iter()
            .any(|(url, place)| self.any(url, place).is_ok_and(|server| server.has(&literal.name) == Ok(true)))
    }
}

impl LaneData<'_> {
    pub fn finds(&mut self, literal: &Literal, plan: &Plan) -> bool {
        self.sessions.finds(literal, plan)
    }

    fn in_use(&self) -> Result<Vec<Database>> {
        let databases = self.read(|tables| tables.databases_of_lane(self.lane))?;
        Ok(databases.into_iter().filter(|it| it.position == Position::InUse).collect())
    }

    /// How often the lane's SQL databases have been connected to, if their servers count that.
    pub fn connections(&mut self) -> Result<Option<i64>> {
        let count = |it: &Database| Ok::<_, Refusal>(self.sessions.sql(&it.place)?.connections(&it.name)?);
        let databases = self.host.store.read(|tables| tables.databases_of_lane(self.lane))?;
        let counts = databases.iter().filter(|it| it.position == Position::InUse).map(count);
        Ok(counts.collect::<Result<Option<Vec<_>>, _>>()?.map(|counts| counts.iter().sum()))
    }

    /// The databases that connections from those ports use, on the server that holds one of the lane's.
    pub fn used_from(&mut self, held: &Held, ports: &[u16]) -> Result<Vec<String>> {
        let server: &mut dyn Server = if held.address.engine.is_sql() {
            self.sessions.sql(&held.place)?
        } else {
            self.sessions.redis(&held.place)?
        };
        Ok(server.clients()?.into_iter().filter(|(port, _)| ports.contains(port)).map(|(_, name)| name).collect())
    }

    /// The name of the lane's first SQL database, if none of them has a table.
    pub fn empty_database(&mut self) -> Result<Option<String>> {
        let databases = self.in_use()?;
        for database in &databases {
            if !self.sessions.sql(&database.place)?.is_empty(&database.name)? {
                return Ok(None);
            }
        }
        Ok(databases.into_iter().next().map(|database| database.name))
    }
}
