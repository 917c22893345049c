//! A session with a Redis server: finding a free logical database, and copying keys out of one and back.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ccam_protocol::Error;
use ccam_state::Place;
use nix::sys::signal::{SigSet, SigmaskHow, Signal};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use redis::{
    Client, Cmd, Connection, ConnectionAddr, FromRedisValue, InfoDict, IntoConnectionInfo, Pipeline,
    RedisConnectionInfo, RedisError, TlsCertificates, Value, cmd,
};

use super::keyfile::{self, Key, Sink};
use super::redis_values;
use super::server::{CONNECT_DEADLINE, Refusal, Server};
use crate::environment::address::ServerUrl;
use crate::environment::servers::error;
use crate::failure::{Context, Result};

const DEFAULT_PORT: u16 = 6379;
const REPLY_DEADLINE: Duration = Duration::from_secs(60);
/// More logical databases than any server has.
const TOO_MANY: u32 = 1 << 20;
/// How many keys are in memory at once.
const BATCH: usize = 64;

pub struct Session {
    connection: Connection,
    address: String,
    _undisturbed: Undisturbed,
}

/// Keeps the exit of another thread's child from interrupting a read, which the client would take for a lost line.
struct Undisturbed(Option<SigSet>);

impl Undisturbed {
    fn new() -> Self {
        let before = SigSet::from(Signal::SIGCHLD).thread_swap_mask(SigmaskHow::SIG_BLOCK).ok();
        Self(before.filter(|before| !before.contains(Signal::SIGCHLD)))
    }
}

impl Drop for Undisturbed {
    fn drop(&mut self) {
        if let Some(before) = self.0 {
            let _ = before.thread_set_mask();
        }
    }
}

/// A session that the server has confirmed to be on one logical database. A new one starts on 0, the user's own.
pub struct Selected<'a>(&'a mut Session);

impl Session {
    pub fn open(url: &ServerUrl, place: &Place) -> Result<Self, Refusal> {
        let (address, undisturbed) = (url.address(), Undisturbed::new());
        let failed = |cause: RedisError| {
            let error = explain("connect to Redis", &address, &cause);
            let is_silent = cause.is_io_error() && !error.message.contains("certificate");
            if is_silent { Refusal::Unreachable(error) } else { Refusal::Other(error) }
        };
        let mut login = RedisConnectionInfo::default().set_skip_set_lib_name();
        if let Some(user) = url.user() {
            login = login.set_username(user);
        }
        if let Some(password) = url.password() {
            login = login.set_password(password);
        }
        let info = endpoint(url).into_connection_info().map_err(failed)?.set_redis_settings(login);
        let client = match url.parameter("ssl_ca_certs").map(|path| place.folder.join(path)) {
            Some(path) => {
                let root_cert = Some(std::fs::read(&path).at("read", &path)?);
                Client::build_with_tls(info, TlsCertificates { client_tls: None, root_cert })
            }
            None => Client::open(info),
        };
        let mut connection = client.and_then(|it| it.get_connection_with_timeout(CONNECT_DEADLINE)).map_err(failed)?;
        connection.set_write_timeout(Some(REPLY_DEADLINE)).map_err(failed)?;
        connection.set_read_timeout(Some(CONNECT_DEADLINE)).map_err(failed)?;
        cmd("PING").exec(&mut connection).map_err(failed)?;
        connection.set_read_timeout(Some(REPLY_DEADLINE)).map_err(failed)?;
        Ok(Self { connection, address, _undisturbed: undisturbed })
    }

    fn ask<T: FromRedisValue>(&mut self, attempt: &str, command: &Cmd) -> Result<T> {
        command.query(&mut self.connection).map_err(|cause| explain(attempt, &self.address, &cause))
    }

    fn ask_all<T: FromRedisValue>(&mut self, attempt: &str, commands: &Pipeline) -> Result<T> {
        commands.query(&mut self.connection).map_err(|cause| explain(attempt, &self.address, &cause))
    }

    /// The same however the server is addressed, and after it restarts. Two servers may share one, which only
    /// leaves numbers unused.
    pub fn identity(&mut self) -> String {
        let info: Option<InfoDict> = cmd("INFO").arg("server").query(&mut self.connection).ok();
        let field = |name| info.as_ref().and_then(|info| info.get::<String>(name)).unwrap_or_default();
        if info.is_none() { self.address.clone() } else { format!("{} {}", field("tcp_port"), field("config_file")) }
    }

    /// Found by trying, since hosted servers refuse `CONFIG GET`.
    pub fn highest_number(&mut self) -> Result<u32> {
        let (mut valid, mut invalid) = (0, TOO_MANY);
        while invalid - valid > 1 {
            let middle = valid.midpoint(invalid);
            match cmd("SELECT").arg(middle).exec(&mut self.connection) {
                Ok(()) => valid = middle,
                Err(cause) if cause.code() == Some("ERR") => invalid = middle,
                Err(cause) => return Err(explain("select a Redis database", &self.address, &cause)),
            }
        }
        Ok(valid)
    }

    pub fn select(&mut self, number: impl std::fmt::Display) -> Result<Selected<'_>> {
        self.ask::<()>(&format!("select Redis database {number}"), cmd("SELECT").arg(number.to_string()))?;
        Ok(Selected(self))
    }

    /// Tells other roots that `number` is taken, and returns false if one of them has it. `root` is our state folder.
    ///
    /// The claim is an empty function library, which is no key in anybody's database and outlasts a flush. A server
    /// that has no functions, or refuses them, keeps no claims.
    pub fn claim(&mut self, number: u32, root: &Path) -> bool {
        let (name, owner) = (claim_name(number), percent_encode(root.as_os_str().as_bytes(), NON_ALPHANUMERIC));
        let code = format!("#!lua name={name}\nredis.register_function('{name}', function() end)\n-- {owner}");
        let mut load = cmd("FUNCTION");
        match self.claimant(number) {
            Some(other) if other != root && other.exists() => return false,
            Some(_) => load.arg("LOAD").arg("REPLACE"),
            None => load.arg("LOAD"),
        };
        load.arg(code).exec(&mut self.connection).is_ok() || self.claimant(number).is_none_or(|other| other == root)
    }

    pub fn release(&mut self, number: u32, root: &Path) -> Result<()> {
        if self.claimant(number).is_some_and(|owner| owner == root) {
            self.ask::<()>("release a Redis database", cmd("FUNCTION").arg("DELETE").arg(claim_name(number)))?;
        }
        Ok(())
    }

    fn claimant(&mut self, number: u32) -> Option<PathBuf> {
        let mut list = cmd("FUNCTION");
        list.arg("LIST").arg("LIBRARYNAME").arg(claim_name(number)).arg("WITHCODE");
        let mut libraries: Vec<std::collections::HashMap<String, Value>> = list.query(&mut self.connection).ok()?;
        let code = String::from_redis_value(libraries.pop()?.remove("library_code")?).ok()?;
        let owner: Vec<u8> = percent_decode_str(code.rsplit_once("-- ")?.1).collect();
        Some(OsStr::from_bytes(&owner).into())
    }
}

/// A name is a database's number, and a shelf is a folder of saved keys.
impl Server for Session {
    fn has(&mut self, name: &str) -> Result<bool> {
        self.is_empty(name).map(|is_empty| !is_empty)
    }

    fn clients(&mut self) -> Result<Vec<(u16, String)>> {
        let list: String = self.ask("list clients", cmd("CLIENT").arg("LIST"))?;
        let client = |line: &str| {
            let field = |name: &str| line.split(' ').find_map(|field| field.strip_prefix(name));
            // Every client starts on number 0, and greets the server before it selects its own.
            let is_greeting =
                ["NULL", "auth", "hello", "client", "info", "ping"].contains(&field("cmd=")?.split('|').next()?);
            Some((field("addr=")?.rsplit_once(':')?.1.parse().ok()?, field("db=").filter(|_| !is_greeting)?.into()))
        };
        Ok(list.lines().filter_map(client).collect())
    }

    fn is_empty(&mut self, name: &str) -> Result<bool> {
        Ok(self.select(name)?.count()? == 0)
    }

    fn create(&mut self, shelf: &str, _template: Option<&str>) -> Result<()> {
        keyfile::append(shelf.as_ref(), |_| Ok(())).map(drop)
    }

    fn shelve(&mut self, name: &str, shelf: &str) -> Result<()> {
        let mut selected = self.select(name)?;
        if selected.count()? > 0 {
            keyfile::append(shelf.as_ref(), |sink| selected.dump(sink))?;
        }
        selected.clear()
    }

    fn unshelve(&mut self, shelf: &str, name: &str) -> Result<()> {
        self.select(name)?.load(shelf.as_ref())
    }

    /// The folder goes with its undo record.
    fn discard(&mut self, _shelf: &str) -> Result<()> {
        Ok(())
    }
}

impl Selected<'_> {
    pub fn count(&mut self) -> Result<u64> {
        self.0.ask("count Redis keys", &cmd("DBSIZE"))
    }

    /// Gives `each` the names of all keys, some at a time.
    fn scan(&mut self, attempt: &str, mut each: impl FnMut(&mut Session, Vec<Vec<u8>>) -> Result<()>) -> Result<()> {
        let mut cursor = 0;
        loop {
            let (next, names): (u64, Vec<Vec<u8>>) =
                self.0.ask(attempt, cmd("SCAN").arg(cursor).arg("COUNT").arg(BATCH))?;
            if !names.is_empty() {
                each(self.0, names)?;
            }
            if next == 0 {
                return Ok(());
            }
            cursor = next;
        }
    }

    pub fn dump(&mut self, each: Sink) -> Result<()> {
        let attempt = "save Redis keys";
        // `RESTORE` counts as dangerous, and many users lack it. With no value, it writes nothing.
        let probe = cmd("RESTORE").arg("ccam").arg(0).arg("").exec(&mut self.0.connection);
        let may_restore =
            !probe.is_err_and(|cause| cause.code() == Some("NOPERM") || cause.to_string().contains("unknown command"));
        self.scan(attempt, |session, names| {
            let mut reads = redis::pipe();
            for name in &names {
                reads.cmd("PTTL").arg(name).cmd(if may_restore { "DUMP" } else { "TYPE" }).arg(name);
            }
            let found: Vec<(i64, Value)> = session.ask_all(attempt, &reads)?;
            for (name, (ttl, answer)) in names.into_iter().zip(found) {
                let dump = match answer {
                    Value::SimpleString(kind) => redis_values::save(&mut session.connection, &name, kind.as_bytes())
                        .map_err(|cause| explain(attempt, &session.address, &cause))?,
                    Value::BulkString(dump) => Some(dump),
                    Value::Nil => None,
                    _ => {
                        return Err(error(
                            format!("cannot {attempt} at {}: its answer is no dump", session.address),
                            "see the server's log",
                        ));
                    }
                };
                // Without a dump, the key has expired since the scan.
                let Some(dump) = dump else { continue };
                each(Key { name, ttl_ms: u64::try_from(ttl).map_or(0, |left| left.max(1)), dump })?;
            }
            Ok(())
        })
    }

    fn load(&mut self, folder: &Path) -> Result<()> {
        let (attempt, mut writes) = ("restore Redis keys", redis::pipe());
        keyfile::read(folder, &mut |key| {
            if writes.len() >= BATCH {
                self.0.ask_all::<()>(attempt, &std::mem::take(&mut writes))?;
            }
            redis_values::restore(&mut writes, key);
            Ok(())
        })?;
        if writes.is_empty() { Ok(()) } else { self.0.ask_all(attempt, &writes) }
    }

    /// Not by `FLUSHDB`, which also drops the search indexes of the whole server, and which many users lack.
    pub fn clear(&mut self) -> Result<()> {
        let attempt = "delete the lane's Redis keys";
        self.scan(attempt, |session, names| session.ask(attempt, cmd("DEL").arg(names)))
    }
}

fn claim_name(number: u32) -> String {
    format!("ccam_holds_db_{number}")
}

fn endpoint(url: &ServerUrl) -> ConnectionAddr {
    if url.is_socket_path() {
        return ConnectionAddr::Unix(url.path().into());
    }
    let (host, port) = url.hosts().pop().unwrap_or_default();
    let host = if host.is_empty() { "localhost".into() } else { host };
    let port = port.and_then(|port| port.parse().ok()).unwrap_or(DEFAULT_PORT);
    if !matches!(url.base_scheme().as_str(), "rediss" | "valkeys") {
        return ConnectionAddr::Tcp(host, port);
    }
    let is_unchecked = |it: String| it.to_lowercase().ends_with("none");
    let insecure = url.fragment() == Some("insecure") || url.parameter("ssl_cert_reqs").is_some_and(is_unchecked);
    ConnectionAddr::TcpTls { host, port, insecure, tls_params: None }
}

fn explain(attempt: &str, address: &str, cause: &RedisError) -> Error {
    // A server that does not know AUTH repeats its arguments.
    let words = cause.to_string();
    let words = words.split(", with args").next().unwrap_or_default();
    let hint = match cause.code() {
        _ if words.to_lowercase().contains("auth") => "put the right user and password in the URL",
        _ if words.contains("certificate") => "name the server's authority in the URL, as ssl_ca_certs=FILE",
        Some("NOPERM") => "allow that command to the user in the URL",
        Some(_) => "see the server's log",
        None => "start the server, or correct its address",
    };
    error(format!("cannot {attempt} at {address}: {words}"), hint)
}
