//! The URL of a server that holds a lane's data. Its password is never stored, so it is looked up each time.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::Path;

use ccam_protocol::{Code, Environment, Error};
use ccam_state::{Engine, Place};

use super::address::{self, Places, ServerUrl};
use super::env_file::{EnvFile, is_editable};
use super::site::Site;
use super::sources::Sources;
use super::{file_kinds, frameworks};
use crate::failure::Result;
use crate::profile::{Keys, Profile, Server};

/// No error made here holds a password.
pub fn error(message: impl Into<String>, hint: impl Into<ccam_protocol::Advice>) -> Error {
    Error::new(Code::Data, message).hint(hint)
}

/// The two keys with which a profile may put the lanes' databases on a server of its choice.
#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "UPPERCASE")]
pub enum ServerKey {
    Database,
    Redis,
}

impl ServerKey {
    pub const BOTH: [Self; 2] = [Self::Database, Self::Redis];

    pub fn of(engine: Engine) -> Option<Self> {
        if engine.is_sql() { Some(Self::Database) } else { (engine == Engine::Redis).then_some(Self::Redis) }
    }

    pub fn value(self, keys: &Keys) -> Option<&Server> {
        match self {
            Self::Database => keys.database.as_ref(),
            Self::Redis => keys.redis.as_ref(),
        }
    }

    /// The variables that give the main database's name and its URL.
    pub fn variables(self) -> [&'static str; 2] {
        match self {
            Self::Database => ["DB_NAME", "DATABASE_URL"],
            Self::Redis => ["REDIS_DB", "REDIS_URL"],
        }
    }

    pub fn usual_engine(self) -> Engine {
        match self {
            Self::Database => Engine::Postgres,
            Self::Redis => Engine::Redis,
        }
    }

    pub fn url(self, server: &Server, env: &Environment) -> Result<ServerUrl> {
        let text = match server {
            Server::Url(text) => text.clone(),
            Server::Variable(name) => match env.get(OsStr::new(name)).filter(|text| !text.is_empty()) {
                Some(text) => text.to_string_lossy().into(),
                None => {
                    let fact = format!("{self} names the variable {name}, which is not set");
                    return Err(error(fact, format!("export {name} with the URL of the server")));
                }
            },
        };
        let kinds = if self == Self::Database { "PostgreSQL or MySQL" } else { "Redis" };
        let url = ServerUrl::parse(&text).filter(|url| Self::of(url.engine) == Some(self));
        url.ok_or_else(|| error(format!("{self} names no well-formed {kinds} URL"), HOW_TO_WRITE_A_URL))
    }
}

pub const HOW_TO_WRITE_A_URL: &str =
    "write it as scheme://user:password@host:port/name, with any of @ / ? # in the password percent-encoded";

/// What may be stored of `url`. The caller adds where its password is to be found.
pub fn place_of(url: &ServerUrl, env: &Environment, folder: &Path) -> Place {
    let kept = url.without_password().reveal();
    Place {
        has_password: kept != url.reveal(),
        url: kept,
        variable: None,
        profiles: Vec::new(),
        files: Vec::new(),
        is_trusted: true,
        defaults: if url.engine.is_sql() { libpq_defaults(env) } else { BTreeMap::new() },
        folder: folder.into(),
    }
}

/// The parameters for which libpq reads the environment.
fn libpq_defaults(env: &Environment) -> BTreeMap<String, String> {
    let value = |key: &str| env.get(OsStr::new(&format!("PG{}", key.to_uppercase())))?.to_str().map(String::from);
    let is_usable = |value: &String| !value.is_empty() && !address::blocked::is_blocked(value);
    let keys = ["host", "port", "user", "sslmode", "sslrootcert", "sslcert", "sslkey"];
    keys.into_iter().filter_map(|key| Some((key.into(), value(key).filter(is_usable)?))).collect()
}

/// Without its password.
pub fn recorded(place: &Place) -> Result<ServerUrl> {
    ServerUrl::parse(&place.url).ok_or_else(|| crate::failure::internal("a recorded server has no URL"))
}

/// Whether the profile chose the server, and not the project's own files.
pub fn is_chosen(place: &Place) -> bool {
    place.files.is_empty()
}

/// The recorded server's URL as the project or the caller now has it, provided that it is still the same login.
pub fn url_at(place: &Place, env: &Environment) -> Result<ServerUrl> {
    let recorded = recorded(place)?;
    let key = ServerKey::of(recorded.engine).unwrap_or(ServerKey::Database);
    let profiles = place.profiles.iter().filter_map(|dir| Profile::read(dir.clone()).ok());
    // A variable that a profile has named since may not have been trusted.
    let written = profiles.filter_map(|it| key.value(&it.keys).filter(|it| matches!(it, Server::Url(_))).cloned());
    let servers = place.variable.clone().map(Server::Variable).into_iter().chain(written);
    let chosen = servers.filter_map(|server| key.url(&server, env).ok());
    let is_whole = |url: &ServerUrl| is_chosen(place) || url.password().is_some() == place.has_password;
    let found = std::iter::once_with(|| logins_in(place, env)).flatten().filter(is_whole);
    match chosen.chain(found).find(|url| url.has_same_login(&recorded)) {
        Some(url) => Ok(url.with_engine(recorded.engine)),
        None if !place.has_password => Ok(recorded),
        None => {
            let source = match (&place.variable, place.files.first()) {
                (Some(name), _) => format!("export {name} with"),
                (None, Some(file)) => format!("have {} hold", file.display()),
                (None, None) => format!("set {key} in profile.env to"),
            };
            let server = format!("{} at {}", recorded.engine, recorded.address());
            let fact = format!("the password for {server} is not at hand, and is never stored");
            Err(error(fact, format!("{source} that server's URL")))
        }
    }
}

/// The logins in the place's files, each of which is laid over those before it.
fn logins_in(place: &Place, env: &Environment) -> Vec<ServerUrl> {
    let (mut inherited, mut logins) = (Vec::<address::Setting>::new(), Vec::new());
    for path in place.files.iter().filter(|path| is_editable(path)) {
        let lookup = |name: &str| {
            let from_files = inherited.iter().rfind(|(key, _)| key == name).map(|(_, value)| value.clone());
            from_files.or(env.get(OsStr::new(name)).map(|value| value.to_string_lossy().into()))
        };
        let settings = match file_kinds::is_config(path) {
            true => frameworks::databases(path, &lookup),
            false => EnvFile::parse(std::fs::read(path).unwrap_or_default(), &|name, _| lookup(name)).settings,
        };
        logins
            .extend(address::mentions(&settings, &inherited, &Places::default()).into_iter().filter_map(|it| it.login));
        inherited.extend(settings);
    }
    logins
}

/// Where a later caller may find the password of a server that the project names: in the source checkout, which
/// outlasts the lane, and in the lane.
pub fn files_with_logins(site: &Site, sources: &Sources) -> Vec<std::path::PathBuf> {
    let env_files = sources.files.iter().rev().map(|file| &file.path);
    let paths: Vec<_> = env_files.chain(sources.config.databases.iter().map(|(path, _)| path)).collect();
    let in_source = paths.iter().map(|path| site.source.join(path));
    let in_lane = paths.iter().map(|path| site.top.join(path));
    let examples = paths.iter().map(|path| site.source.join(path).with_added_extension("example"));
    let profile = site.profile.iter().flat_map(|it| ["profile.env", "lane.env"].map(|name| it.dir.join(name)));
    in_source.chain(in_lane).chain(examples.filter(|path| path.exists())).chain(profile).collect()
}
