//! A session with a PostgreSQL server, opened by libpq's rules, and the words for what can go wrong in one.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use ccam_protocol::{Environment, Error, Slug};
use ccam_state::Place;
use postgres::config::SslMode;
use postgres::error::SqlState;
use postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::tls::{self, Roots};
use super::{CONNECT_DEADLINE, ServerUrl, error};
use crate::failure::{Context, Result};

const DEFAULT_PORT: &str = "5432";
const DEFAULT_SOCKETS: &str = "/var/run/postgresql,/tmp";

/// The parameters for which libpq reads the environment.
pub fn defaults(env: &Environment) -> BTreeMap<String, String> {
    let value = |key: &str| env.get(OsStr::new(&format!("PG{}", key.to_uppercase())))?.to_str().map(String::from);
    let keys = ["host", "port", "user", "sslmode", "sslrootcert", "sslcert", "sslkey"];
    keys.into_iter().filter_map(|key| Some((key.into(), value(key).filter(|it| !it.is_empty())?))).collect()
}

/// At most 63 bytes. The random end keeps it apart from any other lane's, in any root, and from the user's own.
pub fn new_name(slug: &Slug) -> String {
    format!("ccam_{:.40}_{:016x}", slug.as_str().replace('-', "_"), fastrand::u64(..))
}

pub fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub struct Session {
    client: Client,
    address: String,
}

impl Session {
    pub fn open(url: &ServerUrl, place: &Place, env: &Environment) -> Result<Self> {
        let setting = |key: &str| url.parameter(key).or_else(|| place.defaults.get(key).cloned());
        let mut config = Config::new();
        config.application_name("ccam").connect_timeout(CONNECT_DEADLINE).keepalives_idle(Duration::from_secs(30));
        let is_local = add_hosts(&mut config, url, &setting)?;
        if let Some(user) = url.user().or(setting("user")) {
            config.user(&user);
        }
        let from_caller = env.get(OsStr::new("PGPASSWORD")).filter(|_| place.is_trusted);
        if let Some(password) = url.password().or(from_caller.map(|it| it.to_string_lossy().into())) {
            config.password(password);
        }
        let home = Path::new(env.get(OsStr::new("HOME")).map_or(OsStr::new("/"), |home| home));
        let (modes, tls) = if is_local {
            (&[SslMode::Disable][..], tls::config(&Roots::None, false, None)?)
        } else {
            security(&setting, &place.folder, home)?
        };

        // The client's own deadline ends once the socket is open, and a server can fall silent after that.
        let (sender, receiver) = mpsc::channel();
        let (address, own) = (url.address(), url.database());
        let attempt = move || drop(sender.send(connect(config, modes, MakeRustlsConnect::new(tls), own)));
        std::thread::Builder::new().spawn(attempt).to("start a thread")?;
        match receiver.recv_timeout(CONNECT_DEADLINE) {
            Ok(Ok(client)) => Ok(Self { client, address }),
            Ok(Err(cause)) => Err(explain("connect to PostgreSQL", &address, &cause)),
            Err(_) => Err(error(
                format!("PostgreSQL at {address} did not answer in {} seconds", CONNECT_DEADLINE.as_secs()),
                "check that the server is running, and that DATABASE names it",
            )),
        }
    }

    pub fn create(&mut self, name: &str, template: Option<&str>) -> Result<()> {
        let source = template.map(|template| format!(" TEMPLATE {}", quoted(template))).unwrap_or_default();
        self.run_on(name, "create", &format!("CREATE DATABASE {}{source}", quoted(name)))
    }

    pub fn has(&mut self, name: &str) -> Result<bool> {
        let statement = "SELECT 1 FROM pg_database WHERE datname::text = $1";
        let found = self.client.query_typed(statement, &[(&name, postgres::types::Type::TEXT)]);
        found.map(|rows| !rows.is_empty()).map_err(|cause| explain("list databases", &self.address, &cause))
    }

    /// Runs `statement` once no other session is at work on that database: the server goes on with a statement
    /// after the daemon that sent it has died.
    pub fn run_on(&mut self, name: &str, verb: &str, statement: &str) -> Result<()> {
        let lock = format!("hashtext('{}')", name.replace('\'', "''"));
        let steps = ["SET statement_timeout = '30min'", &format!("SELECT pg_advisory_lock({lock})"), statement];
        let done = steps.into_iter().try_for_each(|step| self.client.batch_execute(step));
        let _ = self.client.batch_execute(&format!("SELECT pg_advisory_unlock({lock})"));
        done.map_err(|cause| explain(&format!("{verb} database {name}"), &self.address, &cause))
    }
}

type Setting<'a> = &'a dyn Fn(&str) -> Option<String>;

/// Returns whether they are all Unix sockets.
fn add_hosts(config: &mut Config, url: &ServerUrl, setting: Setting) -> Result<bool> {
    let mut hosts = url.hosts();
    if url.parameter("host").is_some() || hosts.iter().all(|(host, _)| host.is_empty()) {
        let port = hosts.pop().and_then(|(_, port)| port);
        let names = setting("host").unwrap_or(DEFAULT_SOCKETS.into());
        hosts = names.split(',').map(|name| (name.into(), port.clone())).collect();
    }
    for (host, port) in &hosts {
        let port = url.parameter("port").or(port.clone()).or(setting("port")).unwrap_or(DEFAULT_PORT.into());
        let port =
            port.parse().map_err(|_| error("PostgreSQL's port is not a number", "correct DATABASE or PGPORT"))?;
        config.host(host).port(port);
    }
    Ok(hosts.iter().all(|(host, _)| host.starts_with('/')))
}

/// The ways to connect, in the order to try them.
fn security(setting: Setting, folder: &Path, home: &Path) -> Result<(&'static [SslMode], rustls::ClientConfig)> {
    let is_system = setting("sslrootcert").is_some_and(|it| it == "system");
    // `ssl` is how asyncpg and node-postgres spell it.
    let mode = setting("sslmode").or(setting("ssl")).unwrap_or(if is_system { "verify-full" } else { "prefer" }.into());
    let (modes, must_verify): (&[SslMode], _) = match mode.as_str() {
        "disable" | "false" => return Ok((&[SslMode::Disable], tls::config(&Roots::None, false, None)?)),
        "allow" => (&[SslMode::Disable, SslMode::Require], false),
        "prefer" => (&[SslMode::Prefer, SslMode::Disable], false),
        "require" | "true" | "no-verify" => (&[SslMode::Require], false),
        "verify-ca" | "verify-full" => (&[SslMode::Require], true),
        _ => {
            let hint = "use disable, allow, prefer, require, verify-ca or verify-full";
            return Err(error(format!("'{mode}' is not an sslmode"), hint));
        }
    };
    let file = |key, usual| setting(key).map_or(home.join(".postgresql").join(usual), |path| folder.join(path));
    let roots = match file("sslrootcert", "root.crt") {
        _ if is_system => Roots::System,
        path if must_verify || path.exists() => Roots::File(path),
        _ => Roots::None,
    };
    let identity = (file("sslcert", "postgresql.crt"), file("sslkey", "postgresql.key"));
    let identity = Some(identity).filter(|(certificate, key)| certificate.exists() && key.exists());
    Ok((modes, tls::config(&roots, is_system || mode == "verify-full", identity)?))
}

/// `postgres` comes before the user's own database, which may be the template that must have no session.
fn connect(
    mut config: Config,
    modes: &[SslMode],
    tls: MakeRustlsConnect,
    own: Option<String>,
) -> Result<Client, postgres::Error> {
    let mut enter = |database: &str| {
        let mut attempt = |mode: SslMode| config.dbname(database).ssl_mode(mode).connect(tls.clone());
        let first = attempt(modes[0]);
        modes[1..].iter().fold(first, |outcome, mode| outcome.or_else(|cause| attempt(*mode).map_err(|_| cause)))
    };
    match (enter("postgres"), own) {
        (Err(cause), Some(own)) if cause.as_db_error().is_some() => enter(&own),
        (outcome, _) => outcome,
    }
}

fn explain(attempt: &str, address: &str, cause: &postgres::Error) -> Error {
    let words = match (cause.as_db_error(), std::error::Error::source(cause)) {
        (Some(refusal), _) => refusal.message().into(),
        (None, Some(source)) => format!("{cause}: {source}"),
        (None, None) => cause.to_string(),
    };
    let hint = match cause.code() {
        Some(&SqlState::OBJECT_IN_USE) => {
            "close what is connected to that database; as DB_TEMPLATE, use a copy that no app connects to"
        }
        Some(&SqlState::INSUFFICIENT_PRIVILEGE) => {
            "the role needs CREATEDB (`ALTER ROLE name CREATEDB`), and must own DB_TEMPLATE unless that is marked \
             IS_TEMPLATE"
        }
        Some(&SqlState::INVALID_CATALOG_NAME) => "create that database, or correct DB_TEMPLATE or DATABASE",
        _ if words.contains("password") => {
            "put the password in the URL, or in PGPASSWORD, which is used once the profile is trusted"
        }
        Some(_) => "check the user in DATABASE, and see the server's log",
        None if words.contains("TLS") => "check sslmode and sslrootcert in the URL against the server's certificate",
        None => "start the server, or correct DATABASE in profile.env",
    };
    error(format!("cannot {attempt} at {address}: {words}"), hint)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_slug_gives_names_that_postgres_does_not_cut() {
        let slug = Slug::from_title(&"x".repeat(99));
        assert!(new_name(&slug).len() <= 63);
        assert_ne!(new_name(&slug), new_name(&slug));
    }
}
