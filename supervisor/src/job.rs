//! What an operation on one lane has to work with.

use std::sync::Arc;

use ccam_protocol::{
    Code, Environment, Error, Event, Hook, LaneId, Notice, Outcome, Outcomes, Ports, Reply, Status, Verb, advice,
};
use ccam_state::{Entry, Intent, Record, StoreError, StoredLane, Tables};
use parking_lot::Mutex;

use crate::databases::LaneData;
use crate::failure::Result;
use crate::git::{Client, Git};
use crate::host::{Host, label, observed, way_to_drop};
use crate::process::Interrupt;
use crate::profile::PortSpec;
use crate::requester::Requester;
use crate::turns::Repositories;
use crate::worktree::Destroyable;

pub enum Need {
    /// A slot, and whichever of these ports the lane lacks. With its stack down, busy ones are replaced too.
    Ports { declared: Vec<PortSpec>, is_down: bool },
    /// What the lane held before it was removed, as far as that is free.
    Former { slot: u16, ports: Ports },
}

/// Writes a new lane's row. The registry runs one at a time, so no two pick one folder.
pub type Admission<T> = Box<dyn FnOnce(&Host) -> Result<(LaneId, T)> + Send>;

/// The registry alone hands out slots and ports, and leads to the repositories' actors.
pub trait Registry: Repositories {
    fn allocate(&self, lane: LaneId, need: Need) -> Result<()>;
}

/// How far an operation has come, where that matters to the lane's actor.
#[derive(Clone, Copy)]
pub enum Step {
    Running(Hook),
    /// All that is left is a wait for health, which has already been long.
    Stalled,
    /// Git takes long, and may hang.
    WaitingForGit,
}

/// What a warning is about, where a trial has a finding of its own for that.
#[derive(Clone, PartialEq)]
pub enum Flaw {
    SidePort,
    EmptyDatabase,
    /// That hook was not run, for this reason.
    NotMigrated(Hook, Error),
}

pub type Chore = Box<dyn FnOnce(&Host) -> Result<()> + Send>;

pub struct Job {
    pub host: Arc<Host>,
    pub lane: LaneId,
    pub requester: Requester,
    /// Raised by `down`. It ends a hook, a health check, or a checkout that takes long.
    pub interrupt: Interrupt,
    /// It waited for a verb that was interrupted.
    pub follows_interrupt: bool,
    pub registry: Arc<dyn Registry>,
    pub report: Arc<dyn Fn(Step) + Send + Sync>,
    pub notices: Mutex<Vec<(Notice, Option<Flaw>)>>,
    /// What is done once the reply has gone, outside the lane's mutex.
    pub chores: Arc<Mutex<Vec<Chore>>>,
}

impl Job {
    pub fn for_requester(&self, requester: Requester) -> Self {
        let (host, interrupt, registry) = (self.host.clone(), self.interrupt.clone(), self.registry.clone());
        Self {
            host,
            lane: self.lane,
            requester,
            interrupt,
            follows_interrupt: self.follows_interrupt,
            registry,
            report: self.report.clone(),
            notices: Mutex::default(),
            chores: self.chores.clone(),
        }
    }

    pub fn record(&self) -> Result<Record> {
        self.host.record(self.lane)
    }

    /// The lane, if it has a directory to run things in.
    pub fn usable_lane(&self) -> Result<StoredLane> {
        usable(self.record()?)
    }

    pub fn git(&self) -> Result<Git> {
        self.git_with(&self.requester.env)
    }

    pub fn git_with(&self, env: &Arc<Environment>) -> Result<Git> {
        let (lane, requester, report) = (self.lane, self.requester.clone(), self.report.clone());
        let on_slow = Box::new(move |command: &str| {
            report(Step::WaitingForGit);
            requester.try_tell(Event::Note { lane, message: format!("waiting for {command}") });
        });
        Ok(Git::find(env)?.working_for(Client {
            owner: Some(self.host.owner(lane)),
            interrupt: Some(self.interrupt.clone()),
            on_slow,
        }))
    }

    pub fn data(&self) -> LaneData<'_> {
        LaneData::new(&self.host, &self.requester, self.lane, |message| self.warn([message]))
    }

    pub fn guard(&self) -> Result<Destroyable> {
        let record = self.record()?;
        crate::worktree::check_kind_and_root(&self.host, &record.lane)?;
        Destroyable::check(&self.host, &self.git()?, record)
    }

    pub fn write<T>(&self, change: impl FnOnce(&Tables) -> Result<T, StoreError>) -> Result<T> {
        Ok(self.host.store.write(change)?)
    }

    pub fn journal(&self, tables: &Tables, intent: Intent) -> Result<bool, StoreError> {
        tables.journal(self.lane, &Entry { intent, env: self.requester.journalled_env() })
    }

    pub fn emit(&self, event: Event) {
        self.requester.tell(event.clone());
        self.host.events.publish(event);
    }

    pub fn progress(&self, message: impl Into<String>) {
        self.emit(Event::Progress { lane: self.lane, message: message.into() });
    }

    pub fn note(&self, message: impl Into<String>) {
        self.tell_once(Notice { warning: false, message: message.into() }, None);
    }

    pub fn warn(&self, messages: impl IntoIterator<Item = String>) {
        messages.into_iter().for_each(|message| self.tell_once(Notice { warning: true, message }, None));
    }

    pub fn warn_of(&self, message: String, flaw: Flaw) {
        self.tell_once(Notice { warning: true, message }, Some(flaw));
    }

    fn tell_once(&self, notice: Notice, flaw: Option<Flaw>) {
        let mut notices = self.notices.lock();
        if notices.iter().all(|(told, _)| *told != notice) {
            notices.push((notice, flaw));
        }
    }

    pub fn afterwards(&self, chore: impl FnOnce(&Host) -> Result<()> + Send + 'static) {
        self.chores.lock().push(Box::new(chore));
    }

    /// Spares the lane's first `git status` from reading every file.
    pub fn refresh_index_later(&self, git: &Git, admin_dir: &std::path::Path) -> Result<()> {
        let refresh = crate::git::checkout::refresh_later(git, admin_dir)?;
        self.afterwards(|_| crate::process::at_low_priority(refresh));
        Ok(())
    }

    /// The reply of a verb that may be given several lanes.
    pub fn reply_with(&self, outcome: Outcome) -> Reply {
        Reply::Outcomes(Outcomes { lanes: vec![outcome], notices: self.take_notices() })
    }

    pub fn take_notices(&self) -> Vec<Notice> {
        self.notices.lock().drain(..).map(|(notice, _)| notice).collect()
    }
}

pub fn usable(record: Record) -> Result<StoredLane> {
    let lane = observed(record);
    let clear = advice!["clear it with ", way_to_drop(&lane)];
    let repair = advice![Verb::Repair, " finds it, or makes it again from the lane's commits"];
    let (fact, hint) = match lane.status {
        Status::Failed => (format!("could not be made: {}", lane.notes.as_deref().unwrap_or("see its notes")), clear),
        Status::Missing => (format!("has lost its folder, {}", lane.cwd.display()), advice![repair, ", or ", clear]),
        Status::Provisioning => ("is still being made".into(), "try again in a moment".into()),
        Status::Idle | Status::Running | Status::Waiting => return Ok(lane),
    };
    Err(Error::new(Code::NotReady, format!("{} {fact}", label(&lane))).hint(hint))
}
