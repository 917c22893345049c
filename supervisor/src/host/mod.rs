//! What every part of one daemon shares: its root, its store and its subscribers.

mod agents;
pub mod counts;
mod events;
mod observe;
pub mod ours;
mod room;
mod setup;
mod shells;
mod shutdown;
mod slot;
mod spares;
mod test_queue;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use ccam_protocol::settings::Settings;
use ccam_protocol::{Code, Environment, Error, Event, Kind, Lane, LaneId, Root, Step, Timestamp, Verb, advice};
use ccam_state::{Record, SpareId, Store, StoredLane};
use tokio::sync::Notify;

use self::agents::Agents;
use self::counts::Counts;
use self::events::Events;
use self::shutdown::Shutdown;
use self::spares::Spares;
use self::test_queue::TestQueue;
use crate::failure::Result;
use crate::process::Stack;
use crate::requester::Requester;
use crate::watcher::Watcher;

pub use self::observe::{observed, shown, view};
pub use self::ours::Ours;
pub use self::room::release_room_if_full;
pub use self::slot::SlotDir;
pub use self::spares::{Copying, Installing, Precedence};
pub use self::test_queue::Place;

/// The running daemon itself.
pub struct Instance {
    pub program: PathBuf,
    pub socket: PathBuf,
    pub started_at: Timestamp,
    pub shutdown: Shutdown,
}

pub struct Host {
    pub root: Root,
    pub store: Store,
    pub env: Arc<Environment>,
    pub daemon: Instance,
    pub events: Events,
    pub agents: Agents,
    pub spares: Spares,
    pub counts: Counts,
    pub watcher: Watcher,
    pub test_queue: TestQueue,
    /// Tells the janitor that the next undo record, spare or template to expire may be another.
    pub expiry_changed: Notify,
}

impl Host {
    pub fn new(root: Root, store: Store, env: Environment, socket: PathBuf, program: PathBuf) -> Self {
        Self {
            agents: Agents::new(&root),
            root,
            store,
            env: env.into(),
            daemon: Instance { program, socket, started_at: now(), shutdown: Shutdown::default() },
            events: Events::default(),
            spares: Spares::default(),
            counts: Counts::default(),
            watcher: Watcher::default(),
            test_queue: TestQueue::default(),
            expiry_changed: Notify::new(),
        }
    }

    /// Read afresh, so that an edit of `config.toml` needs no restart.
    pub fn settings(&self) -> Result<Settings> {
        Settings::load(&self.root, &self.env)
    }

    /// How many seconds an undo record or a spare lasts.
    pub fn lifetime(&self) -> Result<i64> {
        Ok(i64::from(self.settings()?.undo_days()?) * 24 * 3600)
    }

    /// For files that last no longer than this daemon.
    pub fn scratch_dir(&self) -> PathBuf {
        ours::scratch_folder(&self.root)
    }

    /// For what the daemon does unasked.
    pub fn own_requester(&self) -> Requester {
        Requester::new((*self.env).clone(), None, None)
    }

    pub fn record(&self, id: LaneId) -> Result<Record> {
        self.store.read(|tables| tables.lane(id))?.ok_or_else(|| no_such_lane(id))
    }

    pub fn records(&self) -> Result<Vec<Record>> {
        Ok(self.store.read(|tables| tables.lanes())?)
    }

    pub fn lane(&self, id: LaneId) -> Result<StoredLane> {
        self.record(id).map(observed)
    }

    /// For a reply or an event.
    pub fn shown(&self, id: LaneId) -> Result<Lane> {
        self.record(id).map(shown)
    }

    pub fn slot_dir(&self, lane: &StoredLane) -> Option<SlotDir> {
        lane.slot.map(|slot| SlotDir::of(&self.root, slot))
    }

    /// A lane without a slot has never run anything.
    pub fn stack(&self, lane: &StoredLane) -> Option<Stack> {
        self.slot_dir(lane).map(|dir| self.stack_in(&dir, lane.id))
    }

    pub fn stack_in(&self, dir: &SlotDir, lane: LaneId) -> Stack {
        Stack::new(dir.run(), dir.logs(), self.daemon.program.clone(), self.owner(lane))
    }

    /// The processes of a spare's `install`, which keep their records and their log in the spare's folder.
    pub fn stack_of_spare(&self, folder: &Ours, id: SpareId) -> Stack {
        let owner = format!("{}spare{id}", self.root.mark_prefix());
        Stack::new(folder.path().join("run"), folder.path().into(), self.daemon.program.clone(), owner)
    }

    /// Names the lane among those of every root.
    pub fn owner(&self, lane: LaneId) -> String {
        format!("{}{lane}", self.root.mark_prefix())
    }

    /// Tells subscribers how the lane now stands, and returns the same.
    pub fn publish_lane(&self, id: LaneId) -> Result<Lane> {
        let lane = self.shown(id)?;
        self.events.publish(Event::LaneUpdate { lane: lane.clone().into() });
        Ok(lane)
    }
}

/// The deepest lane that `path` lies in.
pub fn holding<'a>(lanes: impl Iterator<Item = (LaneId, &'a Path)>, path: &Path) -> Option<LaneId> {
    lanes.filter(|(_, cwd)| path.starts_with(cwd)).max_by_key(|(_, cwd)| cwd.as_os_str().len()).map(|(id, _)| id)
}

/// What takes a lane of this kind off the list.
pub fn way_to_drop(lane: &StoredLane) -> Step {
    if lane.kind == Kind::Managed { Verb::Remove } else { Verb::Forget }.of(lane.id)
}

pub fn no_such_lane(id: LaneId) -> Error {
    Error::new(Code::NoLane, format!("lane {id} no longer exists")).hint(advice![Verb::List, " shows the lanes"])
}

/// How errors name a lane.
pub fn label(lane: &StoredLane) -> String {
    format!("lane {} ({})", lane.id, lane.slug)
}

pub fn now() -> Timestamp {
    now_ns() / 1_000_000_000
}

pub fn now_ns() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_nanos() as i64)
}
