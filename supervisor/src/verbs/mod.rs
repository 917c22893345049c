//! The verbs, one file each, and the steps that they share. They are plain blocking code, and know nothing of
//! actors or sockets.
//!
//! Those in [`Op`] change a lane, and run one at a time for it. The rest only read, or write one row.

pub mod add;
pub mod adopt;
pub mod doctor;
pub mod down;
pub mod env;
pub mod forget;
pub mod gc;
pub mod hook;
pub mod list;
pub mod logs;
pub mod preflight;
pub mod profile;
pub mod purge;
pub mod recover;
pub mod remove;
pub mod reset;
pub mod run;
pub mod sessions;
pub mod set;
pub mod show;
pub mod trust;
pub mod undo;
pub mod up;
pub mod vacuum;

use ccam_protocol::{Hook, Reply, Runtime, UndoId, request};

use crate::failure::Result;

use crate::job::Job;

#[derive(strum::EnumDiscriminants)]
#[strum_discriminants(name(Verb), derive(strum::Display), strum(serialize_all = "snake_case"))]
pub enum Op {
    /// Finishes or rolls back whatever a dead daemon left half done.
    Recover,
    Add(Box<add::Work>),
    Up {
        build: bool,
    },
    Hook {
        hook: Hook,
        args: Vec<String>,
    },
    /// Does the set-up that was skipped for lack of trust.
    SetUp,
    Down,
    Reset(request::Reset),
    Remove(request::Remove),
    Undo(UndoId),
    Forget,
}

/// Writes a new lane's row, and says what to do first. The registry runs it, so no two pick one name.
pub type Admission = Box<dyn FnOnce(&crate::host::Host) -> Result<(ccam_protocol::LaneId, Option<Op>)> + Send>;

impl Op {
    pub fn run(self, job: &Job) -> Result<Reply> {
        match self {
            Self::Recover => recover::run(job),
            Self::Add(work) => add::run(job, *work),
            Self::Up { build } => up::run(job, build)
                .map(|runtime| Reply::Runtime(Runtime { notices: job.take_notices(), ..runtime }.into())),
            Self::Hook { hook, args } => hook::run(job, hook, &args),
            Self::SetUp => trust::set_up(job),
            Self::Down => down::run(job),
            Self::Reset(request) => reset::run(job, request),
            Self::Remove(request) => remove::run(job, request),
            Self::Undo(record) => undo::run(job, record),
            Self::Forget => forget::run(job),
        }
    }
}
