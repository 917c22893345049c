//! One test's own home, lanes root, repository and ports. Its stacks and its daemon end with it.

use std::ffi::OsStr;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;
use tempfile::TempDir;

use super::disk::DiskIgnoringCase;
use super::{Outcome, eventually, is_alive};

/// A `boot.sh` that serves the lane's files.
pub const SERVE: &str = r#"harness_spawn web python3 -m http.server "$WEB_PORT" --bind 127.0.0.1"#;

const GIT_CONFIG: &str = "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n\
                          [protocol \"file\"]\nallow = always\n[advice]\ndetachedHead = false\n";

pub struct World {
    pub home: PathBuf,
    /// `LANES_ROOT`.
    pub root: PathBuf,
    /// A repository on `main`, with `index.html` and a `.gitignore` committed, and no remote.
    pub repo: PathBuf,
    /// No other test uses this port, the nine after it, or any of those plus up to 900.
    pub port_base: u16,
    _reservation: TcpListener,
    disk: Option<DiskIgnoringCase>,
    dir: TempDir,
}

impl World {
    pub fn new() -> Self {
        Self::inside(tempfile::tempdir().unwrap(), None)
    }

    /// `None` if this machine cannot mount such a disk.
    pub fn ignoring_case() -> Option<Self> {
        let dir = tempfile::tempdir().unwrap();
        DiskIgnoringCase::mount_in(dir.path()).map(|disk| Self::inside(dir, Some(disk)))
    }

    fn inside(dir: TempDir, disk: Option<DiskIgnoringCase>) -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        let home = disk.as_ref().map_or(dir.path(), |disk| &disk.0).canonicalize().unwrap();
        let bases = (0..200).map(|n| 11_000 + n / 10 * 1000 + n % 10 * 10).cycle();
        let mut bases = bases.skip(NEXT.fetch_add(1, Ordering::Relaxed) + std::process::id() as usize % 200);
        let (port_base, _reservation) =
            bases.find_map(|base| Some((base, TcpListener::bind(("127.0.0.1", base)).ok()?))).unwrap();
        let world = Self { root: home.join("lanes"), repo: home.join("app"), home, port_base, _reservation, disk, dir };
        write(world.home.join(".gitconfig"), GIT_CONFIG);
        write(world.repo.join("index.html"), "hello\n");
        write(world.repo.join(".gitignore"), "node_modules/\n.env\n");
        world.git(&world.repo, &["init", "--quiet"]);
        world.commit(&world.repo, "First");
        world
    }

    /// Any program, in the repository, with none of the developer's environment but `PATH`.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        let ours = Path::new(env!("CARGO_BIN_EXE_ccamctl")).parent().unwrap();
        command.env_clear().env("PATH", format!("{}:{}", ours.display(), std::env::var("PATH").unwrap()));
        command.env("HOME", &self.home).env("LANES_ROOT", &self.root).env("GIT_CONFIG_NOSYSTEM", "1");
        // That disk cannot hold a socket.
        command.envs(self.disk.as_ref().map(|_| ("CCAM_SOCKET", self.dir.path().join("socket"))));
        command.current_dir(if self.repo.is_dir() { &self.repo } else { &self.home });
        command
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_ccamctl"));
        command.args(args);
        command
    }

    /// `ccamctl`, as a person runs it.
    pub fn ctl(&self, args: &[&str]) -> Outcome {
        Outcome::of(&mut self.command(args))
    }

    pub fn json(&self, args: &[&str]) -> Outcome {
        Outcome::of(self.command(&["--json"]).args(args))
    }

    #[track_caller]
    pub fn data(&self, args: &[&str]) -> Value {
        self.json(args).data()
    }

    /// Returns the new lane's path.
    #[track_caller]
    pub fn add(&self, title: &str) -> PathBuf {
        self.data(&["add", title])["cwd"].as_str().unwrap().into()
    }

    #[track_caller]
    pub fn port(&self, lane: &str, name: &str) -> u16 {
        self.data(&["show", lane])["ports"][name].as_u64().unwrap() as u16
    }

    #[track_caller]
    pub fn git(&self, dir: &Path, args: &[&str]) -> String {
        Outcome::of(self.program("git").current_dir(dir).args(args)).succeeded()
    }

    /// Commits everything, and returns the commit.
    #[track_caller]
    pub fn commit(&self, dir: &Path, message: &str) -> String {
        self.git(dir, &["add", "--all"]);
        self.git(dir, &["commit", "--quiet", "--allow-empty", "--message", message]);
        self.git(dir, &["rev-parse", "HEAD"])
    }

    /// Makes a bare `origin` that has `main`, and returns its path.
    pub fn add_origin(&self) -> PathBuf {
        let origin = self.home.join("origin.git");
        self.git(&self.home, &["clone", "--quiet", "--bare", "app", "origin.git"]);
        self.git(&self.repo, &["remote", "add", "origin", origin.to_str().unwrap()]);
        self.git(&self.repo, &["fetch", "--quiet"]);
        origin
    }

    /// Git's worktrees and branches, to show that nothing stray was left.
    pub fn git_lists(&self) -> String {
        self.git(&self.repo, &["worktree", "list", "--porcelain"])
            + &self.git(&self.repo, &["for-each-ref", "refs/heads"])
    }

    /// Writes an uncommitted profile in the repository, with the port `web`, these further keys, and these hooks.
    pub fn profile(&self, keys: &str, hooks: &[(&str, &str)]) {
        let dir = self.repo.join(".ccam/profile");
        write(dir.join("profile.env"), format!("PORTS=web\nPORT_BASE_web={}\n{keys}\n", self.port_base));
        for (name, script) in hooks {
            write(dir.join(format!("{name}.sh")), format!("{script}\n"));
        }
    }

    /// For a test of `profile init`, which would start an install in the background.
    pub fn without_spares(self) -> Self {
        write(self.root.join("config.toml"), "LANE_SPARES = 0");
        self
    }

    /// Other tests run beside this one, so a profile from `init` must not keep its usual ports. `keys` are added.
    pub fn move_profile_to_own_ports(&self, keys: &str) {
        let (file, mut bases) = (self.repo.join(".ccam/profile/profile.env"), (self.port_base..).step_by(5));
        let moved = |line: &str| match line.split_once('=').filter(|_| line.starts_with("PORT_BASE_")) {
            Some((key, _)) => format!("{key}={}\n", bases.next().unwrap()),
            None => format!("{line}\n"),
        };
        write(&file, read(&file).lines().map(moved).collect::<String>() + keys + "\n");
    }

    /// A `PATH` on which the scripts in `~/bin` stand in for real programs.
    pub fn path_with_stand_ins(&self) -> String {
        format!("{}/bin:{}", self.home.display(), std::env::var("PATH").unwrap())
    }

    /// It comes from this world's own socket, so it can be no other daemon's.
    #[track_caller]
    pub fn daemon_pid(&self) -> i64 {
        self.data(&["daemon", "status"])["pid"].as_i64().unwrap()
    }

    #[track_caller]
    pub fn restart_with_fault(&self, fault: &str) {
        Outcome::of(self.command(&["daemon", "restart"]).env("CCAM_FAULT", fault)).succeeded();
    }

    pub fn kill_daemon(&self) {
        let pid = self.daemon_pid();
        kill(Pid::from_raw(pid as i32), Signal::SIGKILL).unwrap();
        eventually("the daemon is dead", || !is_alive(pid));
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if self.root.join(".state").exists() {
            self.ctl(&["down", "--all"]);
            self.ctl(&["daemon", "stop"]);
        }
    }
}

/// Makes the folders above it too.
pub fn write(path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
    std::fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    std::fs::write(path, content).unwrap();
}

#[track_caller]
pub fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(path).unwrap()
}
