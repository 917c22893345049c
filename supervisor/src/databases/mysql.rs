//! A session with a MySQL or MariaDB server.
//!
//! Neither can rename a database, so its tables are moved, all in one statement. Views, triggers, routines and events
//! cannot be moved: on a shelf they are rows of a table, and are made again from those.

use std::sync::LazyLock;
use std::time::Duration;

use ccam_protocol::Error;
use ccam_state::Place;
use mysql::prelude::Queryable;
use mysql::{Conn, OptsBuilder, Row, SslOpts};
use regex_lite::Regex;

use super::server::{CONNECT_DEADLINE, Refusal, Server};
use crate::environment::address::ServerUrl;
use crate::environment::servers::error;
use crate::failure::{Context, Result};
use crate::profile::pattern;

const USUAL_SOCKETS: [&str; 3] = ["/run/mysqld/mysqld.sock", "/tmp/mysql.sock", "/var/lib/mysql/mysql.sock"];
const STATEMENT_DEADLINE: Duration = Duration::from_secs(30 * 60);
const DEFINITIONS: &str = "ccam_definitions";
const UNFINISHED_DEFINITIONS: &str = "ccam_definitions_so_far";
/// What the server would not make again, such as a view of a table that is gone. It stays in the lane's database.
const UNRESTORED: &str = "ccam_unrestored";
const COLUMNS: &str = "(place SERIAL, kind TEXT, name TEXT, mode TEXT, statement LONGTEXT) CHARSET utf8mb4";

/// Only an administrator may name another user here.
static DEFINER: LazyLock<Regex> = LazyLock::new(|| pattern(r"DEFINER=`[^`]*`(@`[^`]*`)? "));

type Outcome<T> = mysql::Result<T>;

pub struct Session {
    connection: Conn,
    address: String,
}

/// The kind, the name, the `sql_mode` and the statement that makes it.
type Definition = (String, String, String, String);

fn quoted(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

fn within(database: &str, name: &str) -> String {
    format!("{}.{}", quoted(database), quoted(name))
}

impl Session {
    pub fn open(url: &ServerUrl, place: &Place) -> Result<Self, Refusal> {
        let (server, address) = (url.database(), url.address());
        let options = OptsBuilder::new()
            .user(url.user().or(Some("root".into())))
            .pass(url.password())
            .prefer_socket(false)
            .tcp_connect_timeout(Some(CONNECT_DEADLINE))
            .read_timeout(Some(STATEMENT_DEADLINE))
            .init(vec!["SET SESSION lock_wait_timeout = 30, foreign_key_checks = 0"]);
        let over_tcp = options.clone().ip_or_hostname(Some(&server.host).filter(|it| !it.is_empty()));
        let over_tcp = over_tcp.tcp_port(server.effective_port().unwrap_or_default()).ssl_opts(tls(url, place));
        let ways = if server.host.starts_with('/') {
            vec![options.socket(Some(&server.host))]
        } else if ["", "localhost"].contains(&server.host.as_str()) && server.effective_port() == Some(3306) {
            // To MySQL's own client, `localhost` means the socket.
            let sockets = USUAL_SOCKETS.iter().filter(|path| std::path::Path::new(path).exists());
            std::iter::once(over_tcp).chain(sockets.map(|path| options.clone().socket(Some(*path)))).collect()
        } else {
            vec![over_tcp]
        };
        // The client has one deadline for a greeting and for a statement, and a copy may take long.
        let (sender, receiver) = std::sync::mpsc::channel();
        let attempt = move || {
            let mut ways = ways.into_iter();
            let first = Conn::new(ways.next().unwrap_or_default());
            drop(
                sender
                    .send(ways.fold(first, |outcome, way| outcome.or_else(|cause| Conn::new(way).map_err(|_| cause)))),
            );
        };
        std::thread::Builder::new().spawn(attempt).to("start a thread")?;
        match receiver.recv_timeout(CONNECT_DEADLINE) {
            Ok(Ok(connection)) => Ok(Self { connection, address }),
            Ok(Err(cause @ mysql::Error::MySqlError(_))) => Err(explain("connect to MySQL", &address, &cause).into()),
            Ok(Err(cause)) => Err(Refusal::Unreachable(explain("connect to MySQL", &address, &cause))),
            Err(_) => Err(Refusal::Unreachable(error(
                format!("MySQL at {address} did not answer in {} seconds", CONNECT_DEADLINE.as_secs()),
                "check that the server is running, and that the URL names it",
            ))),
        }
    }

    /// Does `work` once no other session is at work on that shelf: the server goes on with a statement after the daemon
    /// that sent it has died.
    fn alone(&mut self, shelf: &str, attempt: &str, work: impl FnOnce(&mut Conn) -> Outcome<()>) -> Result<()> {
        let locked = self.connection.exec_drop("SELECT GET_LOCK(?, ?)", (shelf, STATEMENT_DEADLINE.as_secs()));
        let done = locked.and_then(|()| work(&mut self.connection));
        let _ = self.connection.exec_drop("SELECT RELEASE_LOCK(?)", (shelf,));
        done.map_err(|cause| explain(attempt, &self.address, &cause))
    }
}

fn tls(url: &ServerUrl, place: &Place) -> Option<SslOpts> {
    let mode = ["ssl-mode", "ssl_mode", "sslmode"].iter().find_map(|key| url.parameter(key))?.to_lowercase();
    let authority = ["ssl-ca", "ssl_ca", "sslca"].iter().find_map(|key| url.parameter(key));
    let options = SslOpts::default()
        .with_root_cert_path(authority.map(|path| place.folder.join(path)))
        .with_danger_accept_invalid_certs(!mode.starts_with("verify"))
        .with_danger_skip_domain_validation(!mode.ends_with("identity"));
    (mode.starts_with("require") || mode.starts_with("verify")).then_some(options)
}

impl Server for Session {
    fn has(&mut self, name: &str) -> Result<bool> {
        let found = collation(&mut self.connection, name);
        found.map(|found| found.is_some()).map_err(|cause| explain("list databases", &self.address, &cause))
    }

    fn table_with(&mut self, name: &str, texts: &[String]) -> Result<Option<String>> {
        let search = |connection: &mut Conn| {
            let columns = "SELECT table_name, column_name FROM information_schema.columns \
                           WHERE table_schema = ? AND data_type REGEXP 'char|text|json'";
            for (table, column) in connection.exec::<(String, String), _, _>(columns, (name,))? {
                let holds_one = vec![format!("instr({}, ?)", quoted(&column)); texts.len()].join(" OR ");
                let rows = format!("SELECT 1 FROM {} WHERE {holds_one} LIMIT 1", within(name, &table));
                if connection.exec_first::<u8, _, _>(rows, texts.to_vec())?.is_some() {
                    return Ok(Some(table));
                }
            }
            Ok(None)
        };
        search(&mut self.connection).map_err(|cause| explain("search a database", &self.address, &cause))
    }

    fn size(&mut self, name: &str) -> Result<u64> {
        let query = "SELECT CAST(coalesce(sum(data_length + index_length), 0) AS UNSIGNED) \
                     FROM information_schema.tables WHERE table_schema = ?";
        let size = self.connection.exec_first(query, (name,));
        size.map(Option::unwrap_or_default).map_err(|cause| explain("measure a database", &self.address, &cause))
    }

    fn clients(&mut self) -> Result<Vec<(u16, String)>> {
        let rows = self.connection.query("SELECT host, db FROM information_schema.processlist WHERE db IS NOT NULL");
        let rows: Vec<(String, String)> = rows.map_err(|cause| explain("list clients", &self.address, &cause))?;
        Ok(rows.into_iter().filter_map(|(host, name)| Some((host.rsplit_once(':')?.1.parse().ok()?, name))).collect())
    }

    fn is_empty(&mut self, name: &str) -> Result<bool> {
        let found = tables(&mut self.connection, name);
        found.map(|found| found.is_empty()).map_err(|cause| explain("list tables", &self.address, &cause))
    }

    fn create(&mut self, shelf: &str, template: Option<&str>) -> Result<()> {
        self.alone(shelf, "create a database", |connection| match template {
            Some(template) => copy(connection, template, shelf),
            None => connection.query_drop(format!("CREATE DATABASE {}", quoted(shelf))),
        })
    }

    fn shelve(&mut self, name: &str, shelf: &str) -> Result<()> {
        self.alone(shelf, &format!("put database {name} aside"), |connection| {
            if !create_like(connection, name, shelf)? {
                return Ok(());
            }
            // An open transaction would hold its tables, and a session would go on with the fresh database unawares.
            let others = "SELECT id FROM information_schema.processlist WHERE db = ? AND id != CONNECTION_ID()";
            for id in connection.exec::<u64, _, _>(others, (name,))? {
                let _ = connection.query_drop(format!("KILL {id}"));
            }
            let definitions = definitions(connection, name)?;
            if !tables(connection, shelf)?.iter().any(|table| table == DEFINITIONS) {
                keep(connection, &definitions, shelf)?;
            }
            for (_, trigger, ..) in definitions.iter().filter(|(kind, ..)| kind == "TRIGGER") {
                connection.query_drop(format!("DROP TRIGGER {}", within(name, trigger)))?;
            }
            move_tables(connection, name, shelf)?;
            connection.query_drop(format!("DROP DATABASE {}", quoted(name)))
        })
    }

    fn unshelve(&mut self, shelf: &str, name: &str) -> Result<()> {
        self.alone(shelf, &format!("give database {name} its name"), |connection| {
            if !create_like(connection, shelf, name)? {
                return Ok(());
            }
            move_tables(connection, shelf, name)?;
            if tables(connection, shelf)?.iter().any(|table| table == DEFINITIONS) {
                let rows =
                    format!("SELECT kind, name, mode, statement FROM {} ORDER BY place", within(shelf, DEFINITIONS));
                let definitions = connection.query(rows)?;
                restore(connection, definitions, name)?;
            }
            connection.query_drop(format!("DROP DATABASE {}", quoted(shelf)))
        })
    }

    fn discard(&mut self, shelf: &str) -> Result<()> {
        let statement = format!("DROP DATABASE IF EXISTS {}", quoted(shelf));
        self.alone(shelf, "manage the lanes' databases", |connection| connection.query_drop(statement))
    }
}

fn collation(connection: &mut Conn, name: &str) -> Outcome<Option<String>> {
    let query = "SELECT default_collation_name FROM information_schema.schemata WHERE schema_name = ?";
    connection.exec_first(query, (name,))
}

/// False if there is no `model`.
fn create_like(connection: &mut Conn, model: &str, name: &str) -> Outcome<bool> {
    let Some(collation) = collation(connection, model)? else { return Ok(false) };
    connection.query_drop(format!("CREATE DATABASE IF NOT EXISTS {} COLLATE {collation}", quoted(name))).map(|()| true)
}

/// Sequences come first, since a table may take its defaults from one.
fn tables(connection: &mut Conn, database: &str) -> Outcome<Vec<String>> {
    let query = "SELECT table_name FROM information_schema.tables WHERE table_schema = ? AND table_type != 'VIEW' \
                 ORDER BY table_type != 'SEQUENCE'";
    connection.exec(query, (database,))
}

fn move_tables(connection: &mut Conn, from: &str, to: &str) -> Outcome<()> {
    let tables = tables(connection, from)?.into_iter().filter(|table| !table.starts_with(DEFINITIONS));
    let moves: Vec<_> = tables.map(|table| format!("{} TO {}", within(from, &table), within(to, &table))).collect();
    if moves.is_empty() { Ok(()) } else { connection.query_drop(format!("RENAME TABLE {}", moves.join(", "))) }
}

/// From inside the database, the server leaves its name out of the statements.
fn definitions(connection: &mut Conn, database: &str) -> Outcome<Vec<Definition>> {
    connection.query_drop(format!("USE {}", quoted(database)))?;
    let mut definitions = Vec::new();
    for query in [
        "SELECT routine_type, routine_name FROM information_schema.routines WHERE routine_schema = ?",
        "SELECT 'VIEW', table_name FROM information_schema.views WHERE table_schema = ?",
        "SELECT 'TRIGGER', trigger_name FROM information_schema.triggers WHERE trigger_schema = ? ORDER BY action_order",
        "SELECT 'EVENT', event_name FROM information_schema.events WHERE event_schema = ?",
    ] {
        for (kind, name) in connection.exec::<(String, String), _, _>(query, (database,))? {
            let Some(row) = connection.query_first::<Row, _>(format!("SHOW CREATE {kind} {}", quoted(&name)))? else {
                continue;
            };
            let texts = (0..row.len()).filter_map(|column| row.get_opt::<String, _>(column)?.ok());
            let statement = texts.skip(1).find(|text| text.starts_with("CREATE")).unwrap_or_default();
            let statement = DEFINER.replace(&statement, "").replace(&format!("{}.", quoted(database)), "");
            definitions.push((kind, name, row.get("sql_mode").unwrap_or_default(), statement));
        }
    }
    connection.query_drop("USE information_schema").map(|()| definitions)
}

/// The table appears only once it is whole.
fn keep(connection: &mut Conn, definitions: &[Definition], shelf: &str) -> Outcome<()> {
    let (unfinished, finished) = (within(shelf, UNFINISHED_DEFINITIONS), within(shelf, DEFINITIONS));
    if definitions.is_empty() {
        return Ok(());
    }
    connection.query_drop(format!("DROP TABLE IF EXISTS {unfinished}"))?;
    add_rows(connection, definitions, &unfinished)?;
    connection.query_drop(format!("RENAME TABLE {unfinished} TO {finished}"))
}

fn add_rows(connection: &mut Conn, definitions: &[Definition], table: &str) -> Outcome<()> {
    connection.query_drop(format!("CREATE TABLE IF NOT EXISTS {table} {COLUMNS}"))?;
    let insert = format!("INSERT INTO {table} (kind, name, mode, statement) VALUES (?, ?, ?, ?)");
    connection.exec_batch(insert, definitions.iter().cloned())
}

/// A view may rest on another, so those that fail are tried again for as long as any succeeds.
fn restore(connection: &mut Conn, mut definitions: Vec<Definition>, database: &str) -> Outcome<()> {
    connection.query_drop(format!("USE {}", quoted(database)))?;
    loop {
        let mut failed = Vec::new();
        for definition @ (kind, name, mode, statement) in &definitions {
            connection.exec_drop("SET SESSION sql_mode = ?", (mode,))?;
            connection.query_drop(format!("DROP {kind} IF EXISTS {}", quoted(name)))?;
            match connection.query_drop(statement) {
                Err(mysql::Error::MySqlError(_)) => failed.push(definition.clone()),
                outcome => outcome?,
            }
        }
        connection.query_drop("SET SESSION sql_mode = DEFAULT")?;
        if failed.is_empty() {
            break;
        } else if failed.len() == definitions.len() {
            add_rows(connection, &failed, UNRESTORED)?;
            break;
        }
        definitions = failed;
    }
    connection.query_drop("USE information_schema")
}

fn copy(connection: &mut Conn, template: &str, shelf: &str) -> Outcome<()> {
    let definitions = definitions(connection, template)?;
    create_like(connection, template, shelf)?;
    connection.query_drop(format!("USE {}", quoted(shelf)))?;
    connection.query_drop("SET SESSION sql_mode = 'NO_AUTO_VALUE_ON_ZERO'")?;
    for table in tables(connection, template)? {
        let original = within(template, &table);
        let shown: Option<(String, String)> = connection.query_first(format!("SHOW CREATE TABLE {original}"))?;
        connection.query_drop(shown.unwrap_or_default().1.replace(&format!("{}.", quoted(template)), ""))?;
        let stored = "SELECT column_name FROM information_schema.columns WHERE table_schema = ? AND table_name = ? \
                      AND coalesce(generation_expression, '') = ''";
        let columns = connection.exec_map(stored, (template, &table), |column: String| quoted(&column))?.join(", ");
        connection
            .query_drop(format!("INSERT INTO {} ({columns}) SELECT {columns} FROM {original}", quoted(&table)))?;
    }
    connection.query_drop("SET SESSION sql_mode = DEFAULT")?;
    connection.query_drop("USE information_schema")?;
    keep(connection, &definitions, shelf)
}

fn explain(attempt: &str, address: &str, cause: &mysql::Error) -> Error {
    let (words, hint) = match cause {
        mysql::Error::MySqlError(refusal) => {
            let hint = match refusal.code {
                1045 | 1698 => "put the right user and password in the URL",
                1044 | 1142 => {
                    "have an administrator give this user rights to the lanes' databases, with GRANT ALL ON \
                     `ccam\\_%`.*; or name another user in DATABASE, in profile.env"
                }
                1049 => "create that database, or correct DB_TEMPLATE",
                1205 => "close what is connected to that database",
                _ => "see the server's log",
            };
            (refusal.message.clone(), hint)
        }
        mysql::Error::DriverError(cause) => (cause.to_string(), "start the server, or correct its address"),
        _ => (cause.to_string(), "start the server, or correct its address"),
    };
    error(format!("cannot {attempt} at {address}: {words}"), hint)
}
