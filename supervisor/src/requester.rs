//! Whoever asked for an operation: their environment, their process, and the line on which they hear of progress.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use ccam_protocol::settings::{self, LANE_VARIABLES, Settings};
use ccam_protocol::{Code, Environment, Error, Event, LaneId, Root};
use tokio::runtime::Handle;
use tokio::sync::mpsc;

use crate::failure::Result;
use crate::git::{Client, Git};
use crate::process::Identity;

/// What `git rev-parse --local-env-vars` lists, less configuration, and what else points git at a repository.
const LOCATES_A_REPOSITORY: [&str; 17] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_CEILING_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_DISCOVERY_ACROSS_FILESYSTEM",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

const OUR_OWN: [&str; 6] = [
    LANE_VARIABLES,
    settings::MARK,
    settings::CD_FILE,
    "CCAM_KEEPER",
    "BASH_FUNC_harness_spawn",
    crate::git::WORKS_FOR,
];

const PROGRESS_BACKLOG: usize = 1024;
/// How long a burst of output waits for its caller before lines are dropped. They are still in the log.
const PROGRESS_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Requester {
    pub env: Arc<Environment>,
    /// The names that were taken out of it.
    pub dropped: Arc<[String]>,
    /// The folder of the lane whose variables it had.
    pub former_lane: Option<PathBuf>,
    cwd: Option<PathBuf>,
    pid: Option<i32>,
    mark: Option<String>,
    progress: Option<Arc<Progress>>,
}

struct Progress {
    events: mpsc::Sender<Event>,
    missed: AtomicU64,
    runtime: Handle,
}

impl Requester {
    pub fn new(mut env: Environment, cwd: Option<PathBuf>, pid: Option<i32>) -> Self {
        let text = |name: &str| env.get(OsStr::new(name)).map(|value| value.to_string_lossy().into_owned());
        let (mark, of_a_lane) = (text(settings::MARK), text(LANE_VARIABLES).unwrap_or_default());
        let former_lane = text("LANE_DIR").map(PathBuf::from);
        let is_dropped = |name: &&str| {
            LOCATES_A_REPOSITORY.contains(name)
                || OUR_OWN.iter().any(|start| name.starts_with(start))
                || of_a_lane.split(' ').any(|theirs| theirs == *name)
        };
        let dropped: Arc<[String]> =
            env.keys().filter_map(|name| name.to_str()).filter(is_dropped).map(Into::into).collect();
        dropped.iter().for_each(|name| drop(env.remove(OsStr::new(name))));
        Self { env: env.into(), dropped, former_lane, cwd, pid, mark, progress: None }
    }

    pub fn follow_progress(&mut self) -> mpsc::Receiver<Event> {
        let (events, receiver) = mpsc::channel(PROGRESS_BACKLOG);
        self.progress = Some(Progress { events, missed: 0.into(), runtime: Handle::current() }.into());
        receiver
    }

    /// The same caller, who is told nothing.
    pub fn quiet(&self) -> Self {
        Self { progress: None, ..self.clone() }
    }

    /// For blocking threads.
    pub fn tell(&self, event: Event) {
        let Some(progress) = &self.progress else { return };
        let Progress { events, missed, runtime } = &**progress;
        let behind = missed.load(Relaxed);
        if behind > 0 && events.try_send(Event::Lagged { missed: behind }).is_err() {
            missed.fetch_add(1, Relaxed);
            return;
        }
        let sent = runtime.block_on(events.send_timeout(event, PROGRESS_PATIENCE));
        missed.store(sent.is_err().into(), Relaxed);
    }

    /// For actors, which may not wait.
    pub fn try_tell(&self, event: Event) {
        if let Some(progress) = &self.progress {
            let _ = progress.events.try_send(event);
        }
    }

    /// Git for a read of that lane. The caller is told if it takes long.
    pub fn git_for(&self, lane: LaneId) -> Result<Git> {
        let requester = self.clone();
        let on_slow = Box::new(move |command: &str| {
            requester.try_tell(Event::Note { lane, message: format!("waiting for {command} in lane {lane}") });
        });
        Ok(Git::find(&self.env)?.working_for(Client { owner: None, interrupt: None, on_slow }))
    }

    pub fn settings(&self, root: &Root) -> Result<Settings> {
        Settings::load(root, &self.env)
    }

    pub fn cwd(&self) -> Option<&Path> {
        self.cwd.as_deref()
    }

    /// `path` as the caller means it; without one, the caller's directory.
    pub fn resolve(&self, path: Option<&Path>) -> Result<PathBuf> {
        let joined = self.cwd().unwrap_or(Path::new("")).join(path.unwrap_or(Path::new("")));
        if joined.is_absolute() {
            return Ok(Root::real_path(&joined));
        }
        Err(Error::new(Code::Usage, "the current directory is unknown or has been deleted")
            .hint("give an absolute path; on the socket, you can also send `cwd`"))
    }

    pub fn identity(&self) -> Option<Identity> {
        self.pid.and_then(Identity::of)
    }

    /// The caller and its ancestors, which nothing that it asks for may signal.
    pub fn family(&self) -> Vec<Identity> {
        self.identity().map(|caller| [caller.ancestors(), vec![caller]].concat()).unwrap_or_default()
    }

    /// Whether the request comes from a hook or service of the lane that `owner` names.
    pub fn is_started_by(&self, owner: &str) -> bool {
        self.mark.as_deref().and_then(|mark| mark.rsplit_once(':')).is_some_and(|(lane, _)| lane == owner)
    }

    /// All that a journal may hold of the environment.
    pub fn journalled_env(&self) -> std::collections::BTreeMap<String, String> {
        let value = |name: &str| Some((name.into(), self.env.get(OsStr::new(name))?.to_str()?.into()));
        ["PATH", "HOME"].into_iter().filter_map(value).collect()
    }
}
