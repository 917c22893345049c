//! One side's own home, lanes root and clone. Its processes and files end with it.

use std::cell::Cell;
use std::ffi::OsStr;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use ccam_protocol::{Environment, Root, settings};
use nix::sys::signal::{Signal, kill};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::processes::{self, Process};
use crate::source::Source;
use crate::timed::{Run, Timed, holds_within, wait_until};

/// Git may reach local folders only, whatever submodules a given repository names.
const GIT_CONFIG: &str = "[user]\nname = Bench\nemail = bench@example.com\n[init]\ndefaultBranch = main\n\
                          [protocol]\nallow = never\n[protocol \"file\"]\nallow = always\n";
/// What either tool's background work runs.
const WORKERS: [&str; 3] = ["git", "rm", "sleep"];
const SPARE_INSTALLS_WITH_REFLINKS: u64 = 5;
const TIME_TO_EXIT: Duration = Duration::from_secs(10);

pub struct Sandbox {
    pub home: PathBuf,
    pub repo: PathBuf,
    pub root: Root,
    spare_is_due: Cell<bool>,
    install_is_due: Cell<bool>,
    _dir: TempDir,
}

impl Sandbox {
    /// With no repository, and with spares turned off.
    pub fn new() -> Self {
        let dir = tempfile::Builder::new().prefix("ccam-bench-").tempdir().unwrap();
        let home = dir.path().canonicalize().unwrap();
        let root = Root::locate(&[(settings::ROOT.into(), home.join("lanes").into())].into()).unwrap();
        write(home.join(".gitconfig"), GIT_CONFIG);
        write(root.config_file(), "LANE_SPARES = 0\n");
        Self {
            repo: home.join("app"),
            home,
            root,
            spare_is_due: Cell::new(false),
            install_is_due: Cell::new(false),
            _dir: dir,
        }
    }

    pub fn cloning(source: &Source) -> Self {
        let sandbox = Self::new();
        sandbox.git(&sandbox.home, &["clone", "--quiet"]).arg(source.origin()).arg(&sandbox.repo).run();
        sandbox
    }

    /// Goes back to the default settings, and has the daemon make the first spare.
    pub fn turn_spares_on(&self) {
        fs::remove_file(self.root.config_file()).unwrap();
        self.add("first");
        self.ctl(&["remove", "first", "--yes"]).run();
        self.spare_is_due.set(true);
    }

    /// The same for a repository whose profile has `INSTALL_INPUTS`.
    pub fn turn_installs_on(&self) {
        fs::remove_file(self.root.config_file()).unwrap();
        self.json(&["trust"]);
        self.spare_is_due.set(true);
        self.install_is_due.set(true);
    }

    pub fn commit_all(&self) {
        for args in [&["init", "--quiet"][..], &["add", "--all"], &["commit", "--quiet", "--message", "First"]] {
            self.git(&self.repo, args).run();
        }
    }

    pub fn has_reflinks(&self) -> bool {
        let copy = self.home.join("reflink");
        reflink_copy::reflink(self.home.join(".gitconfig"), &copy).and_then(|()| fs::remove_file(&copy)).is_ok()
    }

    /// Any program, with none of the user's environment but `PATH` and what npm needs to reach its registry.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        // Found here, so that no side is timed searching PATH.
        let mut command = Command::new(which::which(&program).unwrap_or_else(|_| program.as_ref().into()));
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
        let users = |name: &str| Path::new(&std::env::var_os("HOME").unwrap_or_default()).join(name);
        command.env("npm_config_userconfig", users(".npmrc")).env("npm_config_cache", users(".npm"));
        command
            .envs(std::env::vars().filter(|(name, _)| name == "NODE_EXTRA_CA_CERTS"))
            .env("NEXT_TELEMETRY_DISABLED", "1");
        command.env("HOME", &self.home).env(settings::ROOT, self.root.path()).stdin(Stdio::null());
        command.current_dir(if self.repo.is_dir() { &self.repo } else { &self.home });
        command
    }

    pub fn ctl(&self, args: &[&str]) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_ccamctl"));
        command.args(args);
        command
    }

    pub fn git(&self, dir: &Path, args: &[&str]) -> Command {
        let mut command = self.program("git");
        command.current_dir(dir).args(args);
        command
    }

    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Timed {
        self.ctl(&["--json"]).args(args).run()
    }

    /// Returns the new lane's path.
    pub fn add(&self, slug: &str) -> PathBuf {
        self.json(&["add", slug]).data()["cwd"].as_str().unwrap().into()
    }

    /// One JSON line each way, timed from connecting.
    pub fn request(&self, request: &Value) -> Timed {
        let socket = self.root.socket(&settings::Settings::load(&self.root, &Environment::new()).unwrap()).unwrap();
        let (line, mut output) = (format!("{request}\n"), String::new());
        let started = Instant::now();
        let mut stream = UnixStream::connect(socket).unwrap();
        stream.write_all(line.as_bytes()).unwrap();
        BufReader::new(&stream).read_line(&mut output).unwrap();
        Timed { took: started.elapsed(), output }
    }

    pub fn processes(&self) -> Vec<Process> {
        processes::with_home(&self.home)
    }

    pub fn await_spare(&self) {
        let ready = || self.request(&json!({"op": "daemon"})).data()["spares"].as_u64().expect("a count of spares");
        wait_until("a spare is ready", || ready() > 0);
    }

    /// Waits for the end of all background work.
    fn await_quiet(&self) {
        for trash in [self.root.state_dir().join("trash"), self.repo.join(".git/wt/trash")] {
            wait_until("the trash is empty", || fs::read_dir(&trash).into_iter().flatten().next().is_none());
        }
        if self.spare_is_due.get() {
            self.await_spare();
        }
        if self.install_is_due.get() {
            let wanted = if self.has_reflinks() { SPARE_INSTALLS_WITH_REFLINKS } else { 1 };
            wait_until("the spare installs are ready, and spent ones are deleted", || {
                let ready = self.request(&json!({"op": "daemon"})).data()["spare_installs"].as_u64().unwrap();
                // The other two are the checkout and the kept install.
                ready >= wanted
                    && fs::read_dir(self.root.state_dir().join("spares")).unwrap().count() as u64 == ready + 2
            });
        }
        let is_worker = |process: &Process| WORKERS.iter().any(|program| process.runs(program));
        wait_until("background commands have ended", || !self.processes().iter().any(is_worker));
    }
}

/// Comes before each timed command, so that it pays for no earlier one.
pub fn settle<'a>(sandboxes: impl IntoIterator<Item = &'a Sandbox>) {
    sandboxes.into_iter().for_each(Sandbox::await_quiet);
    nix::unistd::sync();
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        if self.root.state_dir().exists() {
            let _ = self.ctl(&["down", "--all"]).output();
            let _ = self.ctl(&["daemon", "stop"]).output();
        }
        if !holds_within(TIME_TO_EXIT, || self.processes().is_empty()) {
            for process in self.processes() {
                eprintln!("killing process {}, which was left over", process.pid);
                let _ = kill(process.pid, Signal::SIGKILL);
            }
            holds_within(TIME_TO_EXIT, || self.processes().is_empty());
        }
    }
}

/// Makes the folders above it too.
pub fn write(path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}
