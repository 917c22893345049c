//! Gives a lane the databases that its project names and that it lacks.

use ccam_protocol::{Error, Slug, Verb, advice};
use ccam_state::{Database, Place, Position};

use super::server::Refusal;
use super::shelf::{self, Origin, Outcome};
use super::{Copied, LaneData};
use crate::environment::address::ServerUrl;
use crate::environment::servers::{self, ServerKey, error};
use crate::environment::{Plan, Wanted};
use crate::failure::Result;
use crate::fault;

/// At most 57 bytes, which leaves room for the `test_` that Django puts in front. The random end keeps it apart from any
/// other lane's, in any root, and from the user's own.
fn new_name(slug: &Slug, is_for_tests: bool) -> String {
    let purpose = if is_for_tests { "_test" } else { "" };
    format!("ccam_{:.30}{purpose}_{:016x}", slug.as_str().replace('-', "_"), fastrand::u64(..))
}

/// What [`LaneData::provide`] did.
#[derive(Default)]
pub struct Provided {
    /// In words, each database that is new.
    pub made: Vec<String>,
    /// The first failure that stops the set-up. Any other was a warning.
    pub failure: Option<Error>,
    /// Whatever could not be made has been named, with its cause.
    pub has_failed: bool,
}

impl LaneData<'_> {
    /// It goes on after a failure, so that the lane gets all that it can.
    pub fn provide(&mut self, plan: &Plan, slug: &Slug, origin: Origin) -> Result<Provided> {
        let mut provided = Provided::default();
        for wanted in &plan.wanted {
            let outcome = match (plan.held(wanted.kind, &wanted.role), &wanted.server) {
                (Some(held), _) => self.check_server(wanted, &held.place).map_err(Refusal::from),
                (None, Err(error)) => Err(error.clone().into()),
                (None, Ok((url, place))) if wanted.kind == ServerKey::Redis => {
                    let taken = self.take_number(plan, wanted, url, place);
                    taken.map(|number| provided.made.push(format!("{} has Redis database {number}", wanted.named_by)))
                }
                (None, Ok((url, place))) => self.intend(wanted, slug, url, place),
            };
            outcome.unwrap_or_else(|refusal| self.report(&mut provided, Some(wanted), refusal));
        }
        if let Err(failure) = self.finish_redis_work(Copied::Earlier) {
            self.report(&mut provided, None, failure.into());
        }
        for database in self.read(|tables| tables.databases_of_lane(self.lane))? {
            let wanted =
                plan.wanted.iter().find(|it| it.kind == ServerKey::Database && it.role.is_same_as(&database.role));
            let name = &database.name;
            match self.bring_into_use(&database, wanted, origin) {
                Ok(Outcome::WasThere) => {}
                Ok(Outcome::Created) => {
                    provided.made.extend(wanted.map(|it| format!("{} has database {name}", it.named_by)))
                }
                Ok(Outcome::CreatedAgain) => {
                    (self.warn)(format!("database {name} was gone from the server, so it was made afresh"))
                }
                // The lane keeps its address, and its programs will say that the server is down.
                Err(_) if database.position == Position::InUse && self.sessions.sql(&database.place).is_err() => {}
                Err(refusal) => self.report(&mut provided, wanted, refusal),
            }
        }
        Ok(provided)
    }

    /// A server that we only found, and that is down, may be one that the project does without.
    fn report(&self, provided: &mut Provided, wanted: Option<&Wanted>, refusal: Refusal) {
        let has_answered = matches!(refusal, Refusal::Other(_));
        let mut error = Error::from(refusal);
        provided.has_failed = true;
        if let Some(Wanted { named_by, is_chosen: false, .. }) = wanted {
            error.message = format!("{named_by} cannot connect in this lane: {error}");
            error.hint = error.hint.map(|hint| {
                advice![hint, " (the lane reads its own copy of that file); or list that key in SHARED, in profile.env"]
            });
        }
        if wanted.is_none_or(|wanted| wanted.is_chosen || wanted.role.is_main() && has_answered) {
            provided.failure.get_or_insert(error);
        } else {
            let (hint, lane) = (error.hint.unwrap_or_default(), self.lane);
            (self.warn)(format!("{}; {hint}; {} then tries again", error.message, Verb::Up.of(lane)));
        }
    }

    /// For a database that the lane has: it stays on its server, whichever the profile names by now.
    fn check_server(&self, wanted: &Wanted, place: &Place) -> Result<()> {
        if !wanted.is_chosen || !wanted.role.is_main() || self.is_yet_to_be_made(wanted)? {
            return Ok(());
        }
        let moving = match wanted.kind {
            ServerKey::Database => advice![Verb::Reset, " starts afresh on the server that DATABASE names"],
            ServerKey::Redis => {
                advice![Verb::Remove, ", then ", Verb::Undo, ", moves it to the server that REDIS names"]
            }
        };
        let current = servers::url_at(place, self.sessions.env()).map_err(|error| {
            let hint = advice![error.hint.clone().unwrap_or_default(), ", or ", moving.clone()];
            if wanted.server.is_ok() { error.hint(hint) } else { error }
        })?;
        if wanted.server.as_ref().is_ok_and(|(url, _)| !url.has_same_login(&current)) {
            (self.warn)(format!("the lane's data stays on {} at {}; {moving}", current.engine, current.address()));
        }
        Ok(())
    }

    fn is_yet_to_be_made(&self, wanted: &Wanted) -> Result<bool> {
        let databases = self.read(|tables| tables.databases_of_lane(self.lane))?;
        let is_absent = |it: &Database| it.role.is_same_as(&wanted.role) && it.position == Position::Absent;
        Ok(wanted.kind == ServerKey::Database && databases.iter().any(is_absent))
    }

    fn intend(&mut self, wanted: &Wanted, slug: &Slug, url: &ServerUrl, place: &Place) -> Result<(), Refusal> {
        let (engine, place) = self.sessions.first_sql(url, place)?;
        let name = new_name(slug, wanted.is_for_tests);
        self.write(|tables| tables.intend_database(self.lane, engine, &wanted.role, &name, &place))?;
        Ok(())
    }

    /// One that is yet to be made, as after a reset, goes to the server that is wanted now.
    fn bring_into_use(
        &mut self,
        database: &Database,
        wanted: Option<&Wanted>,
        origin: Origin,
    ) -> Result<Outcome, Refusal> {
        let mut database = database.clone();
        if let Some(Wanted { server: Ok((url, place)), .. }) = wanted.filter(|_| database.position == Position::Absent)
        {
            (database.engine, database.place) = self.sessions.first_sql(url, place)?;
            self.write(|tables| tables.relocate_database(&database, database.engine, &database.place))?;
        }
        shelf::bring_into_use(self.host, &mut self.sessions, &database, origin)
    }

    /// The highest empty number that the project does not name. One that another lane gave up comes last.
    fn take_number(&mut self, plan: &Plan, wanted: &Wanted, url: &ServerUrl, place: &Place) -> Result<u32, Refusal> {
        let (host, lane) = (self.host, self.lane);
        let session = self.sessions.first_redis(url, place)?;
        let (address, identity, highest) = (url.address(), session.identity(), session.highest_number()?);
        let named = plan.sources.named.iter().map(|it| plan.original(&it.mention.address));
        let users_own: Vec<_> =
            named.chain([url.database()]).filter(|it| it.is_on_server_of(&url.database())).collect();
        let freed = host.store.read(|tables| tables.freed_redis_numbers(&identity)).map_err(Error::from)?;
        let former = host.record(lane)?.setup.written.redis;
        let was_own = |number: &u32| {
            former.iter().any(|(it, role)| it.name == number.to_string() && role.is_same_as(&wanted.role))
        };
        let mut numbers: Vec<u32> = (1..=highest).rev().collect();
        numbers.retain(|number| users_own.iter().all(|theirs| theirs.name != number.to_string()));
        numbers.sort_by_key(|number| (!was_own(number), freed.iter().position(|freed| freed == number)));
        for number in numbers {
            let intended =
                host.store.write(|tables| tables.intend_redis(&wanted.role, place, &address, &identity, number));
            let Some(held) = intended.map_err(Error::from)? else { continue };
            fault::checkpoint("redis:intended")?;
            let is_empty = session.select(number).and_then(|mut selected| selected.count()).map(|keys| keys == 0);
            let claimed = is_empty.map(|is_empty| is_empty && session.claim(number, &host.root.state_dir()));
            fault::checkpoint("redis:claimed")?;
            let is_ours = claimed == Ok(true);
            let noted = host
                .store
                .write(|tables| if is_ours { tables.give_redis(&held, lane) } else { tables.forget_redis(&held) });
            noted.map_err(Error::from)?;
            if claimed? {
                return Ok(number);
            }
        }
        Err(Refusal::Other(error(
            format!("Redis at {address} has no free database: each number above 0 has keys or belongs to a lane"),
            "remove a lane, flush a database that you no longer need, or raise `databases` in redis.conf",
        )))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_slug_gives_names_that_no_server_cuts() {
        let slug = Slug::from_title(&"x".repeat(99));
        assert!("test_".len() + new_name(&slug, true).len() <= 63);
        assert_ne!(new_name(&slug, false), new_name(&slug, false));
    }
}
