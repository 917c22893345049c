//! A session with a PostgreSQL server, opened by libpq's rules, and the words for what can go wrong in one.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use ccam_protocol::{Environment, Error};
use ccam_state::Place;
use postgres::config::SslMode;
use postgres::error::SqlState;
use postgres::types::Type;
use postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::server::{CONNECT_DEADLINE, Refusal, Server};
use super::tls::{self, Roots};
use crate::environment::address::ServerUrl;
use crate::environment::servers::error;
use crate::failure::{Context, Result};

const DEFAULT_PORT: &str = "5432";
const DEFAULT_SOCKETS: &str = "/var/run/postgresql,/tmp";

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub struct Session {
    client: Client,
    address: String,
    door: Door,
}

/// All that it takes to open a session on one of the server's databases.
#[derive(Clone)]
struct Door {
    config: Config,
    modes: &'static [SslMode],
    tls: MakeRustlsConnect,
}

impl Session {
    pub fn open(url: &ServerUrl, place: &Place, env: &Environment) -> Result<Self, Refusal> {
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
        let (address, own) = (url.address(), url.database().name);
        let door = Door { config, modes, tls: MakeRustlsConnect::new(tls) };
        let its_door = door.clone();
        let attempt = move || drop(sender.send(its_door.enter_any(&own)));
        std::thread::Builder::new().spawn(attempt).to("start a thread")?;
        match receiver.recv_timeout(CONNECT_DEADLINE) {
            Ok(Ok(client)) => Ok(Self { client, address, door }),
            Ok(Err(cause)) => {
                let error = explain("connect to PostgreSQL", &address, &cause);
                let has_answered =
                    cause.as_db_error().is_some() || ["password", "TLS"].iter().any(|it| error.message.contains(it));
                Err(if has_answered { Refusal::Other(error) } else { Refusal::Unreachable(error) })
            }
            Err(_) => Err(Refusal::Unreachable(error(
                format!("PostgreSQL at {address} did not answer in {} seconds", CONNECT_DEADLINE.as_secs()),
                "check that the server is running, and that the URL names it",
            ))),
        }
    }

    /// Does `work` once no other session is at work on that shelf: the server goes on with a statement after the daemon
    /// that sent it has died.
    fn alone(&mut self, shelf: &str, attempt: &str, work: impl FnOnce(&mut Client) -> Outcome<()>) -> Result<()> {
        let lock = format!("hashtext('{}')", shelf.replace('\'', "''"));
        let locked =
            self.client.batch_execute(&format!("SET statement_timeout = '30min'; SELECT pg_advisory_lock({lock})"));
        let done = locked.and_then(|()| work(&mut self.client));
        let _ = self.client.batch_execute(&format!("SELECT pg_advisory_unlock({lock})"));
        done.map_err(|cause| explain(attempt, &self.address, &cause))
    }
}

impl Server for Session {
    fn has(&mut self, name: &str) -> Result<bool> {
        exists(&mut self.client, name).map_err(|cause| explain("list databases", &self.address, &cause))
    }

    fn is_empty(&mut self, name: &str) -> Result<bool> {
        let tables = "SELECT 1 FROM pg_class JOIN pg_namespace space ON space.oid = relnamespace \
                      WHERE nspname !~ '^(pg_|information_schema$)' LIMIT 1";
        let found = self.door.enter(name).and_then(|mut client| client.query_typed(tables, &[]));
        found.map(|rows| rows.is_empty()).map_err(|cause| explain("list tables", &self.address, &cause))
    }

    fn create(&mut self, shelf: &str, template: Option<&str>) -> Result<()> {
        let source = template.map(|template| format!(" TEMPLATE {}", quoted(template))).unwrap_or_default();
        self.alone(shelf, "create a database", |client| {
            client.batch_execute(&format!("CREATE DATABASE {}{source}", quoted(shelf)))?;
            template.map_or(Ok(()), |template| copy_settings(client, template, shelf))
        })
    }

    fn shelve(&mut self, name: &str, shelf: &str) -> Result<()> {
        self.alone(shelf, &format!("put database {name} aside"), |client| rename(client, name, shelf))
    }

    fn unshelve(&mut self, shelf: &str, name: &str) -> Result<()> {
        self.alone(shelf, &format!("give database {name} its name"), |client| rename(client, shelf, name))
    }

    fn discard(&mut self, shelf: &str) -> Result<()> {
        let statement = format!("DROP DATABASE IF EXISTS {} WITH (FORCE)", quoted(shelf));
        self.alone(shelf, &format!("drop database {shelf}"), |client| client.batch_execute(&statement))
    }

    fn table_with(&mut self, name: &str, texts: &[String]) -> Result<Option<String>> {
        let search = |mut client: Client| {
            let tables = "SELECT pg_class.oid::regclass::text FROM pg_class JOIN pg_namespace space ON space.oid = relnamespace \
                          WHERE relkind = 'r' AND nspname !~ '^(pg_|information_schema$)' AND pg_relation_size(pg_class.oid) > 0";
            let patterns = Vec::from_iter(texts.iter().map(|text| format!("%{text}%")));
            for table in client.query_typed(tables, &[])?.iter().map(|row| row.get::<_, String>(0)) {
                // The server has quoted the name.
                let rows = format!("SELECT 1 FROM {table} ccam_row WHERE ccam_row::text LIKE ANY ($1) LIMIT 1");
                if !client.query_typed(&rows, &[(&patterns, Type::TEXT_ARRAY)])?.is_empty() {
                    return Ok(Some(table));
                }
            }
            Ok(None)
        };
        self.door.enter(name).and_then(search).map_err(|cause| explain("search a database", &self.address, &cause))
    }

    fn size(&mut self, name: &str) -> Result<u64> {
        let rows = self.client.query_typed("SELECT pg_database_size($1::name)", &[(&name, Type::TEXT)]);
        let rows = rows.map_err(|cause| explain("measure a database", &self.address, &cause))?;
        Ok(rows.first().map_or(0, |row| row.get::<_, i64>(0).unsigned_abs()))
    }

    fn clients(&mut self) -> Result<Vec<(u16, String)>> {
        let clients = "SELECT client_port, datname::text FROM pg_stat_activity WHERE client_port > 0 AND datname <> ''";
        let rows = self.client.query_typed(clients, &[]);
        let rows = rows.map_err(|cause| explain("list clients", &self.address, &cause))?;
        Ok(rows.iter().filter_map(|row| Some((row.get::<_, i32>(0).try_into().ok()?, row.get(1)))).collect())
    }

    fn connections(&mut self, name: &str) -> Result<Option<i64>> {
        // PostgreSQL 13 does not count them.
        let count =
            "SELECT (to_jsonb(stats) ->> 'sessions')::int8 FROM pg_stat_database stats WHERE datname::text = $1";
        let rows = self.client.query_typed(count, &[(&name, Type::TEXT)]);
        let rows = rows.map_err(|cause| explain("count connections", &self.address, &cause))?;
        Ok(rows.first().and_then(|row| row.get(0)))
    }
}

type Outcome<T> = Result<T, postgres::Error>;

fn exists(client: &mut Client, name: &str) -> Outcome<bool> {
    let found = client.query_typed("SELECT 1 FROM pg_database WHERE datname::text = $1", &[(&name, Type::TEXT)])?;
    Ok(!found.is_empty())
}

/// Whoever is connected is cut off, and cannot come back until the database has its new name.
fn rename(client: &mut Client, from: &str, to: &str) -> Outcome<()> {
    if exists(client, from)? {
        client.batch_execute(&format!("ALTER DATABASE {} ALLOW_CONNECTIONS false", quoted(from)))?;
        let end = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity \
                   WHERE datname::text = $1 AND backend_type = 'client backend'";
        // Another role's session may not be ours to end. The rename then says so.
        let _ = client.query_typed(end, &[(&from, Type::TEXT)]);
        client.batch_execute(&format!("ALTER DATABASE {} RENAME TO {}", quoted(from), quoted(to)))?;
    }
    if exists(client, to)? {
        client.batch_execute(&format!("ALTER DATABASE {} ALLOW_CONNECTIONS true", quoted(to)))?;
    }
    Ok(())
}

/// `CREATE DATABASE` leaves out what `ALTER DATABASE … SET` has set. `FROM CURRENT` copies a list such as
/// `search_path` as it is, where a quoted value would become one item.
fn copy_settings(client: &mut Client, template: &str, copy: &str) -> Outcome<()> {
    let settings = "SELECT unnest(setconfig), rolname::text FROM pg_db_role_setting \
                    JOIN pg_database ON pg_database.oid = setdatabase LEFT JOIN pg_roles ON pg_roles.oid = setrole \
                    WHERE datname::text = $1 AND (setrole = 0 OR rolname = current_user)";
    for row in client.query_typed(settings, &[(&template, Type::TEXT)])? {
        let (setting, role): (String, Option<String>) = (row.get(0), row.get(1));
        let (name, value) = setting.split_once('=').unwrap_or((&setting, ""));
        let whose = role.map(|role| format!("ROLE {} IN ", quoted(&role))).unwrap_or_default();
        let parameter = name.split('.').map(quoted).collect::<Vec<_>>().join(".");
        let mut transaction = client.transaction()?;
        transaction.query_typed("SELECT set_config($1, $2, true)", &[(&name, Type::TEXT), (&value, Type::TEXT)])?;
        transaction.batch_execute(&format!("ALTER {whose}DATABASE {} SET {parameter} FROM CURRENT", quoted(copy)))?;
        transaction.commit()?;
    }
    Ok(())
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

impl Door {
    /// `postgres` comes before the user's own database, which may be the template that must have no session.
    fn enter_any(&self, own: &str) -> Outcome<Client> {
        match self.enter("postgres") {
            Err(cause) if cause.as_db_error().is_some() && !own.is_empty() => self.enter(own),
            outcome => outcome,
        }
    }

    fn enter(&self, database: &str) -> Outcome<Client> {
        let attempt = |mode: SslMode| self.config.clone().dbname(database).ssl_mode(mode).connect(self.tls.clone());
        let first = attempt(self.modes[0]);
        self.modes[1..].iter().fold(first, |outcome, mode| outcome.or_else(|cause| attempt(*mode).map_err(|_| cause)))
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
            "the role needs CREATEDB (`ALTER ROLE name CREATEDB`), and must own any DB_TEMPLATE that is not marked \
             IS_TEMPLATE; or name another role in DATABASE, in profile.env"
        }
        Some(&SqlState::INVALID_CATALOG_NAME) => "create that database, or correct DB_TEMPLATE or DATABASE",
        _ if words.contains("password") => {
            "put the right password in the URL, or in PGPASSWORD, which is used once the profile is trusted"
        }
        Some(_) => "check the user in the URL, and see the server's log",
        None if words.contains("TLS") => "check sslmode and sslrootcert in the URL against the server's certificate",
        None => "start the server, or correct its address",
    };
    error(format!("cannot {attempt} at {address}: {words}"), hint)
}
