//! Says which keys cannot connect in a lane, and the ways out. No value is repeated, since it may hold a password.

use std::collections::BTreeMap;

use ccam_protocol::{Error, LaneId, Verb};
use ccam_state::{Role, StoredLane};

use super::address::blocked::Reason;
use super::file_kinds::Mode;
use super::plan::{MAX_DATABASES, Plan};
use super::servers::{self, ServerKey};
use super::sources::Named;
use crate::files::named;

/// The places that are blocked for each reason, each with its key.
pub type Blocked = BTreeMap<Reason, Vec<(String, String)>>;

pub fn words(blocked: &Blocked, lane: Option<LaneId>, has_profile: bool) -> Vec<String> {
    let in_lane = |verb: Verb| lane.map_or_else(|| verb.with("LANE"), |lane| verb.of(lane));
    let say = |(reason, places): (&Reason, &Vec<(String, String)>)| {
        let mut keys: Vec<_> = places.iter().map(|(_, key)| key.as_str()).collect();
        keys.dedup();
        let share = format!("to share it, add SHARED=\"{}\" to profile.env", keys.join(" "));
        let why = match reason {
            Reason::Untrusted if has_profile => format!(
                "the profile is not trusted; {}, then {}, gives the lane its own database",
                in_lane(Verb::Trust),
                in_lane(Verb::Up)
            ),
            Reason::Untrusted => {
                format!("the project has no profile; after {}, lanes get their own", Verb::ProfileInit.step())
            }
            Reason::Remote => format!(
                "its server is on another machine; DATABASE or REDIS in profile.env names a server for lanes, or {share}"
            ),
            Reason::Unsupported => {
                format!("lanes get no database of that kind, and at most {MAX_DATABASES} of any; {share}")
            }
            Reason::NotInProject => {
                format!("no file of the project names that database; name it in an env file, or {share}")
            }
            Reason::NotReady => format!("the lane's own database is not ready; {} sets it up", in_lane(Verb::Up)),
            Reason::Malformed => format!("it is no well-formed URL; {}", servers::HOW_TO_WRITE_A_URL),
        };
        format!("{} cannot connect in a lane, since {why}", named(places.iter().map(|(label, _)| label)))
    };
    blocked.iter().map(say).collect()
}

impl Plan {
    pub fn blocked_in_project(&self) -> Blocked {
        let mut blocked = Blocked::new();
        for named in self.sources.named.iter().filter(|named| named.mode != Mode::Production) {
            let Err(reason) = self.verdict(&named.mention) else { continue };
            // A line or a section of a config file has no key, so `SHARED` takes its database's name.
            let key = &named.mention.keys[0];
            let word =
                if key.contains(char::is_lowercase) { self.original(&named.mention.address).name } else { key.clone() };
            blocked.entry(reason).or_default().push((named.label(), word));
        }
        blocked
    }

    /// The databases that only a variable can move, since a tracked env file names them.
    pub fn in_tracked_files(&self) -> impl Iterator<Item = &Named> {
        self.sources.named.iter().filter(|named| {
            named.mode != Mode::Production
                && self.sources.tracked.contains(std::path::Path::new(&named.file))
                && !named.is_shared(&self.sources.places.shared)
        })
    }

    /// direnv and mise set a tracked file's keys again whenever they start a command.
    pub fn reread_by_tools(&self) -> Option<String> {
        self.in_tracked_files().find_map(|named| {
            let (command, way_out) = match &named.file {
                file if file.ends_with(".envrc") => ("direnv exec", "an ignored file that it loads"),
                file if file.ends_with("mise.toml") => ("mise run", "an ignored mise.local.toml"),
                _ => return None,
            };
            Some(format!(
                "`{command}` would still reach your own database, by {}; move that line to {way_out}, and list that \
                 in ENV_FILES",
                named.label()
            ))
        })
    }

    /// What no lane of the checkout could connect to.
    pub fn warnings_for_checkout(&self) -> Vec<String> {
        let mut blocked = self.blocked_in_project();
        blocked.remove(&Reason::NotReady);
        words(&blocked, None, true)
    }

    /// A main database that the profile asks for, and that the lane's variables cannot give.
    pub fn missing_servers(&self, lane: &StoredLane) -> Vec<String> {
        let missing = |kind: ServerKey| {
            let cause = match (self.held(kind, &Role::Main(None)), self.chosen(kind)) {
                (Some(held), _) if held.is_ready => servers::is_chosen(&held.place)
                    .then(|| servers::url_at(&held.place, &self.env).err())??
                    .in_one_line(),
                (_, Some(Err(error))) => error.clone().in_one_line(),
                (_, Some(Ok(_))) if self.named(kind).next().is_none() => {
                    format!("the lane's database is not ready; {} sets it up", Verb::Up.of(lane.id))
                }
                _ => return None,
            };
            Some(format!("{} may not connect: {cause}", kind.variables()[1]))
        };
        ServerKey::BOTH.into_iter().filter_map(missing).collect()
    }

    /// Input that the user must mend before the lane is set up.
    pub fn bad_input(&self) -> Option<Error> {
        let is_used = |named: &&Named| named.mode != Mode::Production && !named.is_shared(&self.sources.places.shared);
        let is_utf16 = |named: &Named| {
            self.sources
                .files
                .iter()
                .any(|file| file.content.is_utf16() && file.path.as_os_str() == named.file.as_str())
        };
        self.sources.named.iter().filter(is_used).find_map(|named| {
            if is_utf16(named) {
                let fact =
                    format!("{} names a database, and cannot be changed, since the file is UTF-16", named.label());
                return Some(servers::error(fact, "save it as UTF-8"));
            }
            let fact = format!("{} is no well-formed URL", named.label());
            named.mention.login.is_none().then(|| servers::error(fact, servers::HOW_TO_WRITE_A_URL))
        })
    }

    /// A group of keys that has no number, so that one was added, which the app may not read.
    pub fn added_redis_numbers(&self) -> Vec<String> {
        let lacks_number = |named: &&Named| {
            named
                .mention
                .keys
                .iter()
                .all(|key| ["HOST", "HOSTNAME", "SERVER", "ADDR", "ADDRESS"].iter().any(|end| key.ends_with(end)))
                && named.mention.keys.len() > 1
        };
        let note = |named: &Named| {
            let stem = named.mention.keys[0].rsplit_once('_').map_or("", |(stem, _)| stem);
            format!(
                "{} has no number, so the lane's is in {stem}_DB; an app that does not read that shares your keys",
                named.label()
            )
        };
        self.named(ServerKey::Redis).filter(lacks_number).map(note).collect()
    }
}
