//! Throwaway PostgreSQL, MariaDB and Redis servers, each in a temporary folder and gone with its test.

use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, User, geteuid};
use serde_json::Value;
use tempfile::TempDir;

use super::{Outcome, World, eventually, is_installed_or_left_out, is_met_or_left_out, write};

/// Each server asks for it over TCP. It needs percent-encoding in a URL.
pub const PASSWORD: &str = "hunter2@x";
const ENCODED: &str = "hunter2%40x";

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// Writes `NAME.crt` and `NAME.key`: an authority, or with `signer` a certificate for `localhost`.
fn certify(mut openssl: Command, name: &str, signer: Option<&str>) {
    let subject = name.replace('/', "-");
    let request = format!(
        "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN={subject} -keyout {name}.key -out {name}.crt"
    );
    let leaf = "-addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE";
    let signing = signer.map(|ca| format!("-CA {ca}.crt -CAkey {ca}.key {leaf}")).unwrap_or_default();
    Outcome::of(openssl.args(request.split(' ')).args(signing.split_whitespace())).succeeded();
}

/// The process is our own child, so its pid can be nobody else's.
fn end(child: Option<Child>, signal: Signal) {
    if let Some(mut child) = child {
        kill(Pid::from_raw(child.id() as i32), signal).unwrap();
        child.wait().unwrap();
    }
}

/// It has the user's own database `app`, and the role `dev`, which may create databases.
pub struct Postgres {
    pub port: u16,
    programs: PathBuf,
    child: Option<Child>,
    dir: TempDir,
}

impl Postgres {
    pub fn start() -> Option<Self> {
        let debian = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
        let initdb =
            which::which("initdb").ok().or(debian.map(|it| it.path().join("bin/initdb")).find(|it| it.is_file()));
        if !is_met_or_left_out(initdb.is_some(), "a test of lane databases", "PostgreSQL") {
            return None;
        }
        let programs = initdb?.canonicalize().unwrap().parent()?.into();
        let mut server = Self { port: free_port(), programs, child: None, dir: tempfile::tempdir_in("/tmp").unwrap() };
        if let Some(user) = Self::owner() {
            nix::unistd::chown(server.dir.path(), Some(user.uid), Some(user.gid)).unwrap();
        }
        Outcome::of(server.tool("initdb").args(["--no-sync", "--no-locale", "-U", "admin", "-D", "data"])).succeeded();
        write(server.file("data/pg_hba.conf"), "local all all trust\nhost all all 127.0.0.1/32 scram-sha-256\n");
        server.resume();
        server.sql("postgres", &format!("CREATE ROLE dev LOGIN CREATEDB PASSWORD '{PASSWORD}'"));
        server.sql("postgres", "CREATE DATABASE app OWNER dev");
        Some(server)
    }

    /// PostgreSQL refuses to run as root.
    fn owner() -> Option<User> {
        geteuid().is_root().then(|| User::from_name("nobody").unwrap().unwrap())
    }

    fn program(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("LC_ALL", "C").current_dir(self.dir.path());
        if let Some(user) = Self::owner() {
            command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
        }
        command
    }

    fn tool(&self, name: &str) -> Command {
        self.program(&self.programs.join(name))
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn resume(&mut self) {
        let mut command = self.tool("postgres");
        command.args(["-D", "data", "-F", "-h", "127.0.0.1", "-p", &self.port.to_string(), "-k"]).arg(self.dir.path());
        self.child = Some(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        eventually("PostgreSQL answers", || Outcome::of(self.psql("postgres").args(["-c", "SELECT"])).status == 0);
    }

    pub fn stop(&mut self) {
        end(self.child.take(), Signal::SIGINT);
    }

    /// From now on TCP needs TLS. `ca.crt` signed the server's certificate, and `other.crt` did not.
    pub fn require_tls(&mut self) {
        self.stop();
        for (name, signer) in [("ca", None), ("other", None), ("data/server", Some("ca"))] {
            certify(self.program(&which::which("openssl").unwrap()), name, signer);
        }
        write(self.file("data/pg_hba.conf"), "local all all trust\nhostssl all all 127.0.0.1/32 scram-sha-256\n");
        write(self.file("data/postgresql.auto.conf"), "ssl = on\n");
        self.resume();
    }

    /// Needs no password.
    pub fn socket_url(&self) -> String {
        format!("postgresql://dev@/app?host={}&port={}", self.dir.path().display(), self.port)
    }

    pub fn password_url(&self) -> String {
        format!("postgresql://dev:{ENCODED}@127.0.0.1:{}/app", self.port)
    }

    pub fn psql(&self, database: &str) -> Command {
        let mut command = self.tool("psql");
        command.args(["-XAtq", "-U", "admin", "-d", database, "-p", &self.port.to_string(), "-h"]).arg(self.dir.path());
        command
    }

    #[track_caller]
    pub fn sql(&self, database: &str, statement: &str) -> String {
        Outcome::of(self.psql(database).args(["-c", statement])).succeeded()
    }

    #[track_caller]
    pub fn tables(&self, database: &str) -> String {
        self.sql(database, "SELECT string_agg(tablename, ' ' ORDER BY 1) FROM pg_tables WHERE schemaname = 'public'")
    }

    /// All that the user's own database holds.
    pub fn dump(&self) -> String {
        let mut dump = self.tool("pg_dump");
        let text =
            Outcome::of(dump.args(["-U", "admin", "-p", &self.port.to_string(), "app", "-h"]).arg(self.dir.path()));
        // Newer versions guard a dump with a random word.
        text.succeeded().lines().filter(|line| !line.contains("restrict ")).collect()
    }

    pub fn psql_program(&self) -> PathBuf {
        self.programs.join("psql")
    }

    /// Sorted, and without those that it began with.
    pub fn databases(&self) -> Vec<String> {
        let query = "SELECT datname FROM pg_database WHERE datname !~ '^(template.|postgres|app)$' ORDER BY 1";
        self.sql("postgres", query).lines().map(Into::into).collect()
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        end(self.child.take(), Signal::SIGQUIT);
    }
}

/// MariaDB, or MySQL if only that is installed. It has the user's own database `app`, and the user `dev`, who may use that
/// and create lanes' databases.
pub struct Mysql {
    pub port: u16,
    client: PathBuf,
    child: Option<Child>,
    dir: TempDir,
}

impl Mysql {
    pub fn start() -> Option<Self> {
        let path = format!("{}:/usr/sbin", std::env::var("PATH").unwrap());
        let find = |name: &str| which::which_in(name, Some(&path), "/").ok();
        let program = find("mysqld").or(find("mariadbd"));
        if !is_met_or_left_out(program.is_some(), "a test of lane databases", "MariaDB or MySQL") {
            return None;
        }
        let (program, dir) = (program?, tempfile::tempdir_in("/tmp").unwrap());
        let folder = dir.path().display();
        let options =
            format!("--no-defaults --datadir={folder}/data --tmpdir={folder} --innodb-flush-log-at-trx-commit=0");
        let options = Vec::from_iter(options.split(' ').chain(geteuid().is_root().then_some("--user=root")));
        if Outcome::of(Command::new(&program).arg("--version")).stdout.contains("MariaDB") {
            let rest = ["--auth-root-authentication-method=normal", "--skip-test-db"];
            Outcome::of(Command::new("mariadb-install-db").args(&options).args(rest)).succeeded();
        } else {
            Outcome::of(Command::new(&program).args(&options).arg("--initialize-insecure")).succeeded();
        }
        let (port, mut command) = (free_port(), Command::new(program));
        command.args(&options).args([
            "--bind-address=127.0.0.1",
            "--skip-name-resolve",
            "--skip-log-bin",
            "--loose-mysqlx=0",
        ]);
        command.args([format!("--port={port}"), format!("--socket={folder}/socket")]);
        let child = Some(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        let server = Self { port, client: find("mysql").or(find("mariadb")).unwrap(), child, dir };
        eventually("MySQL answers", || server.ask("mysql", "SELECT 1").status == 0);
        let user = "dev@'127.0.0.1'";
        let grants = format!("GRANT ALL ON app.* TO {user}; GRANT ALL ON `ccam\\_%`.* TO {user}");
        server.sql("mysql", &format!("CREATE DATABASE app; CREATE USER {user} IDENTIFIED BY '{PASSWORD}'; {grants}"));
        Some(server)
    }

    pub fn url(&self) -> String {
        format!("mysql://dev:{ENCODED}@127.0.0.1:{}/app", self.port)
    }

    fn ask(&self, database: &str, statement: &str) -> Outcome {
        let mut client = Command::new(&self.client);
        client.args(["--no-defaults", "-NB", "-uroot", "-S"]).arg(self.dir.path().join("socket"));
        Outcome::of(client.args([database, "-e", statement]))
    }

    #[track_caller]
    pub fn sql(&self, database: &str, statement: &str) -> String {
        self.ask(database, statement).succeeded()
    }

    /// Sorted, and without those that it began with.
    pub fn databases(&self) -> Vec<String> {
        self.sql("mysql", "SHOW DATABASES LIKE 'ccam%'").lines().map(Into::into).collect()
    }
}

impl Drop for Mysql {
    fn drop(&mut self) {
        end(self.child.take(), Signal::SIGKILL);
    }
}

/// It asks for the password, on its socket and on loopback, and keeps its keys across `stop`.
pub struct Redis {
    pub port: u16,
    options: Vec<String>,
    child: Option<Child>,
    dir: TempDir,
}

impl Redis {
    pub fn start(options: &str) -> Option<Self> {
        if !is_installed_or_left_out("redis-server", "a test of lane keys") {
            return None;
        }
        let (options, dir) = (options.split_whitespace().map(Into::into).collect(), tempfile::tempdir_in("/tmp"));
        let mut server = Self { port: free_port(), options, child: None, dir: dir.unwrap() };
        server.resume();
        Some(server)
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.dir.path());
        command
    }

    pub fn resume(&mut self) {
        let mut command = self.program("redis-server");
        command.args(["--bind", "127.0.0.1", "--port", &self.port.to_string(), "--unixsocket", "redis.sock"]);
        command.args(["--requirepass", PASSWORD]).args(&self.options).stdout(Stdio::null());
        self.child = Some(command.spawn().unwrap());
        eventually("Redis answers", || self.cli(0, "PING").stdout.trim() == "PONG");
    }

    pub fn stop(&mut self) {
        end(self.child.take(), Signal::SIGTERM);
    }

    /// Returns the URL of a TLS port, whose certificate `ca.crt` signed.
    pub fn offer_tls(&mut self) -> String {
        self.stop();
        certify(self.program("openssl"), "ca", None);
        certify(self.program("openssl"), "server", Some("ca"));
        let port = free_port();
        let options = format!("--tls-port {port} --tls-cert-file server.crt --tls-key-file server.key");
        self.options.extend(options.split(' ').chain(["--tls-auth-clients", "no"]).map(Into::into));
        self.resume();
        format!("rediss://:{ENCODED}@localhost:{port}")
    }

    pub fn url(&self) -> String {
        format!("redis://:{ENCODED}@127.0.0.1:{}", self.port)
    }

    pub fn socket_url(&self) -> String {
        format!("unix://:{ENCODED}@{}", self.file("redis.sock").display())
    }

    fn cli(&self, number: u32, command: &str) -> Outcome {
        let mut cli = self.program("redis-cli");
        cli.env("REDISCLI_AUTH", PASSWORD).args(["-s", "redis.sock", "-n", &number.to_string()]);
        Outcome::of(cli.args(command.split(' ')))
    }

    #[track_caller]
    pub fn ask(&self, number: u32, command: &str) -> String {
        self.cli(number, command).succeeded()
    }
}

impl Drop for Redis {
    fn drop(&mut self) {
        end(self.child.take(), Signal::SIGKILL);
    }
}

impl World {
    /// One of the lane's variables.
    #[track_caller]
    pub fn variable(&self, lane: &str, name: &str) -> String {
        self.data(&["env", lane])[name].as_str().unwrap().into()
    }

    /// Runs a verb in a daemon that is killed at its `step`th checkpoint. `None` if it died before it answered.
    pub fn killed_at(&self, step: impl std::fmt::Display, args: &[&str]) -> Option<Value> {
        self.restart_with_fault(&format!("kill@{step}"));
        let outcome = self.json(args);
        self.ctl(&["daemon", "stop"]);
        (outcome.status != 4).then(|| outcome.data())
    }

    /// Looks through the state database, the daemon's log, the hooks' logs and the undo records.
    #[track_caller]
    pub fn assert_no_password_is_stored(&self) {
        for entry in walkdir::WalkDir::new(self.root.join(".state"))
            .into_iter()
            .filter_entry(|it| it.file_name() != "spares")
            .flatten()
        {
            let bytes = if entry.file_type().is_file() { std::fs::read(entry.path()).ok() } else { None };
            assert!(!String::from_utf8_lossy(&bytes.unwrap_or_default()).contains("hunter2"), "{entry:?}");
        }
    }
}
