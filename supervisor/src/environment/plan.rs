//! Decides what each of the user's databases becomes in a lane: one of the lane's own, a shared one, or blocked.

use std::ffi::OsStr;
use std::sync::{Arc, LazyLock};

use ccam_protocol::Environment;
use ccam_state::{Address, Engine, Place, Position, Record, Role, Written};
use regex_lite::Regex;

use super::address::blocked::{self, Reason};
use super::address::{Mention, Places, ServerUrl, Target, mentions};
use super::file_kinds::Mode;
use super::servers::{self, ServerKey};
use super::site::{Site, Whereabouts};
use super::sources::{self, Named, Sources};
use crate::failure::Result;
use crate::host::Host;
use crate::profile::{self, Server, pattern};

/// How many databases of the SQL kind, and of Redis, a lane is given.
pub const MAX_DATABASES: usize = 16;

static SQL_NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"^ccam_\w*_[0-9a-f]{16}$"));
static MONGO_PREFIX: LazyLock<Regex> = LazyLock::new(|| pattern(r"^ccam_[0-9a-f]{6}_\d+_"));

/// A database that the lane is to have.
pub struct Wanted {
    pub role: Role,
    pub kind: ServerKey,
    /// Such as `DATABASE_URL in .env`.
    pub named_by: String,
    pub is_for_tests: bool,
    /// The profile chose its server.
    pub is_chosen: bool,
    pub server: Result<(ServerUrl, Place)>,
}

/// A database that the lane has.
pub struct Held {
    pub kind: ServerKey,
    pub role: Role,
    pub address: Address,
    pub place: Place,
    /// Otherwise it is on its way, and what a program wrote there could be lost.
    pub is_ready: bool,
}

pub struct Plan {
    pub sources: Sources,
    pub held: Vec<Held>,
    pub wanted: Vec<Wanted>,
    pub is_trusted: bool,
    /// The servers that the profile names, if it may.
    pub(super) chosen: Vec<(ServerKey, Result<ServerUrl>)>,
    /// Databases of ours, of this lane or another, that a value may name already.
    stand_ins: Vec<(Address, Role)>,
    /// The user's databases that a main one stands in for.
    mains: Vec<Address>,
    mongo_prefix: String,
    mongo_names: Vec<String>,
    pub(super) env: Arc<Environment>,
}

pub fn held_by(host: &Host, record: &Record) -> Result<Vec<Held>> {
    let lane = record.lane.id;
    let (databases, numbers, loads) = host
        .store
        .read(|tables| Ok((tables.databases_of_lane(lane)?, tables.redis_of_lane(lane)?, tables.owed_loads(lane)?)))?;
    let databases = databases.into_iter().map(|it| (it.role, it.name, it.place, it.position == Position::InUse));
    let numbers = numbers.into_iter().map(|it| {
        let is_ready = it.saved_in.is_none() && !loads.contains_key(&it.role.part());
        (it.role, it.number.to_string(), it.place, is_ready)
    });
    let held = |(role, name, place, is_ready)| {
        let address = Address { name, ..servers::recorded(&place)?.database() };
        Ok(Held { kind: ServerKey::of(address.engine).unwrap_or(ServerKey::Database), role, address, place, is_ready })
    };
    databases.chain(numbers).map(held).collect()
}

impl Plan {
    /// `others` are the databases of the lane that the caller's variables come from.
    pub fn for_lane(
        host: &Host,
        record: &Record,
        site: &Site,
        sources: Sources,
        held: Vec<Held>,
        others: Vec<Held>,
        is_trusted: bool,
    ) -> Self {
        let current = held.iter().chain(&others).map(|it| (it.address.clone(), it.role.clone()));
        let mut plan = Self {
            stand_ins: current.chain(record.setup.written.redis.iter().rev().cloned()).collect(),
            held,
            mongo_prefix: format!("ccam_{:.6}_{}_", host.root.tag(), record.lane.id),
            mongo_names: record.setup.written.mongo.clone(),
            ..Self::empty(site, sources, is_trusted)
        };
        if record.setup.is_foreign {
            plan.chosen.clear();
        }
        plan.completed(site)
    }

    /// What a new lane of this checkout would get, once its profile is trusted.
    pub fn for_checkout(site: &Site) -> Result<Self> {
        let bases = site.profile.iter().flat_map(|profile| &profile.keys.ports).map(|port| (port.base, port.base));
        let sources = Sources::read(site, Places { ports: bases.collect(), ..Places::default() })?;
        Ok(Self::empty(site, sources, true).completed(site))
    }

    fn empty(site: &Site, sources: Sources, is_trusted: bool) -> Self {
        let keys = site.profile.map(|profile| &profile.keys);
        let chosen = ServerKey::BOTH.into_iter().filter_map(|key| {
            let server = key.value(keys?).filter(|server| is_trusted || matches!(server, Server::Url(_)))?;
            Some((key, key.url(server, site.env)))
        });
        Self {
            chosen: chosen.collect(),
            env: site.env.clone(),
            sources,
            is_trusted,
            held: Vec::new(),
            wanted: Vec::new(),
            stand_ins: Vec::new(),
            mains: Vec::new(),
            mongo_prefix: String::new(),
            mongo_names: Vec::new(),
        }
    }

    fn completed(mut self, site: &Site) -> Self {
        self.mains = ServerKey::BOTH.into_iter().flat_map(|kind| self.mains_of(kind)).collect();
        self.wanted = ServerKey::BOTH.into_iter().flat_map(|kind| self.wanted_of(kind, site)).collect();
        self
    }

    /// Whether the project has nothing that we could write or make.
    pub fn is_idle(&self) -> bool {
        self.sources.files.is_empty() && self.sources.named.is_empty() && self.wanted.is_empty() && self.held.is_empty()
    }

    pub(super) fn chosen(&self, kind: ServerKey) -> Option<&Result<ServerUrl>> {
        self.chosen.iter().find(|(key, _)| *key == kind).map(|(_, url)| url)
    }

    /// Whether the profile puts databases of this engine on a server of its choice.
    fn is_chosen_for(&self, engine: Engine) -> bool {
        let chosen = ServerKey::of(engine).and_then(|kind| self.chosen(kind));
        chosen.is_some_and(|url| url.as_ref().ok().is_none_or(|url| url.engine.fits(engine)))
    }

    /// The mentions by which the project asks for a database of this kind.
    pub fn named(&self, kind: ServerKey) -> impl Iterator<Item = &Named> {
        self.sources.named.iter().filter(move |it| {
            let Mention { address, login, .. } = &it.mention;
            ServerKey::of(address.engine) == Some(kind)
                && it.mode != Mode::Production
                && login.is_some()
                && !address.name.is_empty()
                && !it.is_shared(&self.sources.places.shared)
        })
    }

    /// A lane keeps the main database that it was given. Until then it is the likeliest that the project names.
    fn mains_of(&self, kind: ServerKey) -> Vec<Address> {
        let chosen_earlier = self.held(kind, &Role::Main(None)).and_then(|held| held.role.original());
        let fits_server = |address: &&Address| self.chosen(kind).is_none() || self.is_chosen_for(address.engine);
        let named = self.named(kind).filter(|it| it.mode == Mode::Development).map(|it| &it.mention.address);
        let likeliest = named.into_iter().find(fits_server).filter(|address| self.stand_in(address).is_none());
        let chosen = self.chosen(kind).and_then(|url| url.as_ref().ok()).map(ServerUrl::database);
        chosen_earlier.or(likeliest).cloned().into_iter().chain(chosen).collect()
    }

    fn wanted_of(&self, kind: ServerKey, site: &Site) -> Vec<Wanted> {
        let on_chosen_server = |url: &Result<ServerUrl>| {
            let url = url.clone()?;
            let variable = match site.profile.and_then(|profile| kind.value(&profile.keys)) {
                Some(Server::Variable(name)) => Some(name.clone()),
                _ => None,
            };
            let profiles = profile::places(site.top, Some(site.source)).collect();
            let place = Place {
                variable,
                profiles,
                is_trusted: self.is_trusted,
                ..servers::place_of(&url, site.env, site.source)
            };
            Ok((url, place))
        };
        let mut wanted = Vec::new();
        if let Some(url) = self.chosen(kind) {
            let main = self.mains.iter().find(|address| ServerKey::of(address.engine) == Some(kind));
            let (role, server) = (Role::Main(main.cloned()), on_chosen_server(url));
            wanted.push(Wanted {
                role,
                kind,
                named_by: kind.to_string(),
                is_for_tests: false,
                is_chosen: true,
                server,
            });
        }
        // A URL in the profile brings its own login. Those in the project's files are the user's, and need trust.
        for named in self.named(kind).filter(|_| self.is_trusted) {
            let Mention { address, login, .. } = &named.mention;
            let (role, is_chosen) = (self.role_of(address), self.is_chosen_for(address.engine));
            let server = match (self.chosen(kind).filter(|_| is_chosen), login) {
                _ if wanted.iter().any(|it: &Wanted| it.role.is_same_as(&role)) => continue,
                (Some(url), _) => on_chosen_server(url),
                (None, Some(login)) if self.is_local(address) => {
                    // The stand-in that a file names by now may be gone, and a session must start somewhere.
                    let login = login.with_database(&role.original().unwrap_or(address).name);
                    let files = servers::files_with_logins(site, &self.sources);
                    Ok((login.clone(), Place { files, ..servers::place_of(&login, site.env, site.source) }))
                }
                _ => continue,
            };
            let is_for_tests = named.mode == Mode::Test;
            wanted.push(Wanted { role, kind, named_by: named.label(), is_for_tests, is_chosen, server });
        }
        wanted.truncate(MAX_DATABASES);
        wanted
    }

    /// A PostgreSQL URL without a host leads to wherever `PGHOST` does.
    fn is_local(&self, address: &Address) -> bool {
        match self.env.get(OsStr::new("PGHOST")).filter(|_| address.host.is_empty() && address.engine.is_sql()) {
            Some(host) => Address { host: host.to_string_lossy().into(), ..address.clone() }.is_local(),
            None => address.is_local(),
        }
    }

    fn stand_in(&self, address: &Address) -> Option<Role> {
        let is_ours = address.engine.is_sql() && SQL_NAME.is_match(&address.name);
        let names_it = |ours: &Address| if is_ours { ours.name == address.name } else { ours.is_same_as(address) };
        let known = self.stand_ins.iter().find(|(ours, _)| names_it(ours)).map(|(_, role)| role.clone());
        known.or(is_ours.then_some(Role::Main(None)))
    }

    pub(super) fn role_of(&self, address: &Address) -> Role {
        let extra = Role::Extra(address.clone());
        let is_held_as_extra = self.held.iter().any(|held| held.role.is_same_as(&extra));
        let is_main = !is_held_as_extra && self.mains.iter().any(|main| main.is_same_as(address));
        self.stand_in(address).unwrap_or(if is_main { Role::Main(Some(address.clone())) } else { extra })
    }

    pub fn held(&self, kind: ServerKey, role: &Role) -> Option<&Held> {
        self.held.iter().find(|held| held.kind == kind && held.role.is_same_as(role))
    }

    /// Whether a word of `SHARED` leaves every SQL database to the lane. One that no env file knows may stand for a
    /// literal in the code, or for a variable of the caller's.
    pub fn is_harmless_to_share(&self, word: &str) -> bool {
        let is_set = self.sources.files.iter().any(|file| file.content.settings.iter().any(|(key, _)| key == word));
        let of_caller = self.env.get(OsStr::new(word)).map(|value| vec![(word.into(), value.to_string_lossy().into())]);
        let names_sql =
            |settings: &Vec<_>| mentions(settings, &[], &Places::default()).iter().any(|it| it.address.engine.is_sql());
        match of_caller {
            Some(settings) => !names_sql(&settings),
            None => is_set || word.parse::<u32>().is_ok() || !word.contains(char::is_lowercase),
        }
    }

    /// Whether an env file names an SQL database on one of the lane's own ports, as a container's is.
    pub fn has_database_in_stack(&self) -> bool {
        let files = self.sources.files.iter().filter(|file| file.whereabouts != Whereabouts::OnlyInSource);
        let mut named = files.flat_map(|file| mentions(&file.content.settings, &file.inherited, &Places::default()));
        named.any(|Mention { address, .. }| {
            address.engine.is_sql()
                && address.is_local()
                && self.sources.places.database_of_the_stack(&address).is_some()
        })
    }

    /// Whether the project itself names the database, and not only the caller.
    fn is_in_project(&self, address: &Address) -> bool {
        self.sources.named.iter().any(|it| it.mode != Mode::Production && it.mention.address.is_same_as(address))
    }

    /// Why a mention is blocked, or else what it becomes.
    pub fn verdict(&self, mention: &Mention) -> Result<Target, Reason> {
        let Mention { address, login, .. } = mention;
        if sources::is_shared(mention, &self.sources.places.shared) {
            return Ok(self.original(address).into());
        }
        let Some(login) = login else { return Err(Reason::Malformed) };
        let original = Mention { address: self.original(address), ..mention.clone() };
        if sources::is_shared(&original, &self.sources.places.shared) {
            return Ok(original.address.into());
        }
        if address.name.is_empty() && self.held.iter().any(|held| held.address.is_on_server_of(address)) {
            return Ok(address.clone().into());
        }
        let role = self.role_of(address);
        let kind = ServerKey::of(address.engine);
        let held = kind.and_then(|kind| self.held(kind, &role)).filter(|held| held.address.engine.fits(address.engine));
        match held {
            Some(held) if held.is_ready => Ok(self.target(held, address, login)),
            Some(_) => Err(Reason::NotReady),
            None if self.wanted.iter().any(|it| Some(it.kind) == kind && it.role.is_same_as(&role)) => {
                Err(Reason::NotReady)
            }
            None if !self.is_local(address) && !self.is_chosen_for(address.engine) => Err(Reason::Remote),
            None if address.engine == Engine::Other => Err(Reason::Unsupported),
            None if address.engine == Engine::Mongo => self.mongo(address, &original.address).map(Into::into),
            None if !self.is_in_project(address) => Err(Reason::NotInProject),
            None if !self.is_trusted => Err(Reason::Untrusted),
            None => Err(Reason::Unsupported),
        }
    }

    pub fn decide(&self, mention: &Mention) -> Target {
        self.verdict(mention).unwrap_or_else(|reason| blocked::block(&mention.address, reason).into())
    }

    /// The user's database that the address is, or stands in for.
    pub fn original(&self, address: &Address) -> Address {
        match self.stand_in(address).as_ref().and_then(Role::original) {
            Some(original) => original.clone(),
            None if address.engine == Engine::Mongo => {
                Address { name: MONGO_PREFIX.replace(&address.name, "").into(), ..address.clone() }
            }
            None => address.clone(),
        }
    }

    fn target(&self, held: &Held, address: &Address, login: &ServerUrl) -> Target {
        let renamed = Target::from(Address { name: held.address.name.clone(), ..address.clone() });
        let is_same_server = address.is_on_server_of(&held.address);
        if is_same_server && !servers::is_chosen(&held.place) {
            return renamed;
        }
        // The user whom the profile names owns the database, and no other need have rights in it.
        match servers::url_at(&held.place, &self.env) {
            Ok(owner) if owner.has_same_login(login) => renamed,
            Err(_) if is_same_server => renamed,
            found => {
                Target { address: held.address.clone(), login: found.or_else(|_| servers::recorded(&held.place)).ok() }
            }
        }
    }

    /// MongoDB makes a database when it is first written to, so a name is all that it takes.
    fn mongo(&self, written: &Address, original: &Address) -> Result<Address, Reason> {
        let own = Address { name: format!("{}{}", self.mongo_prefix, original.name), ..original.clone() };
        let is_in_project = [written, original, &own].iter().any(|address| self.is_in_project(address));
        match self.mongo_names.contains(&own.name) {
            false if !is_in_project => Err(Reason::NotInProject),
            false if !self.is_trusted => Err(Reason::Untrusted),
            _ => Ok(own),
        }
    }

    /// What must be remembered before the lane's files are given their values.
    pub fn written(&self, record: &Record) -> Written {
        let targets = self.sources.named.iter().filter_map(|it| self.verdict(&it.mention).ok()).map(|it| it.address);
        let mongo: std::collections::BTreeSet<_> =
            targets.map(|it| it.name).filter(|it| it.starts_with(&self.mongo_prefix)).collect();
        let redis = self.held.iter().filter(|held| held.kind == ServerKey::Redis);
        Written {
            hosts: vec![record.lane.host.clone()],
            ports: record.lane.ports.clone().into_iter().collect(),
            redis: redis.map(|held| (held.address.clone(), held.role.clone())).collect(),
            mongo: mongo.into_iter().collect(),
        }
    }
}
