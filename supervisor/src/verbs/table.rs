//! The verbs that change a lane: what runs each, and how it gets on with the others.

use std::sync::Arc;

use ccam_protocol::{Hook, Reply, Runtime, StackState, UndoId, request};
use parking_lot::Mutex;

use super::{
    add, discard, down, forget, hook, merge, recover, remove, repair, reset, sync, test, trial, trust, undo, up,
};
use crate::failure::Result;
use crate::host::Place;
use crate::job::Job;
use crate::trial::Sheet;
use crate::trial::steps::Step;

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
    Test(Place),
    Sync,
    Merge(Box<merge::Work>),
    /// Tests a merge in its throwaway lane, with the profile of this commit if there is one.
    #[strum_discriminants(strum(to_string = "test"))]
    TestMerge(Place, Option<String>),
    Undo(UndoId, Option<request::Undo>),
    Repair(Option<repair::Found>),
    Forget,
    Trial(Step, Arc<Mutex<Sheet>>),
    /// Ends a throwaway lane.
    Discard,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Policy {
    pub verb: Verb,
    /// It interrupts the running verb, and cancels the queued ones that allow it.
    pub stops_others: bool,
    pub when_stopped: WhenStopped,
    /// A wait for health that has stalled gives way to it.
    pub mends_stack: bool,
    /// The stack's state for as long as it runs.
    pub stack_state: Option<StackState>,
    /// It stops no service, so an exit or a closed port during it is news.
    pub leaves_stack_alone: bool,
    /// Shells are told afterwards that the lane's variables may have changed.
    pub changes_variables: bool,
    /// The janitor looks afterwards for records to flush and trash to empty.
    pub leaves_records: bool,
}

/// What a verb that stops others does to this one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WhenStopped {
    /// It is interrupted if it is running, and cancelled if it is queued, since it would only start something again.
    Cancelled,
    /// Its hook is interrupted, and it keeps its place in the queue.
    Interrupted,
    /// The same, but its `stop` hook gets some time, since two `down`s may merely coincide.
    InterruptedSoon,
    Unaffected,
}

impl Op {
    pub fn policy(&self) -> Policy {
        use WhenStopped::*;
        let plain = |when_stopped| Policy {
            verb: self.into(),
            stops_others: false,
            when_stopped,
            mends_stack: false,
            stack_state: None,
            leaves_stack_alone: false,
            changes_variables: true,
            leaves_records: false,
        };
        let stopping = Policy { stops_others: true, ..plain(InterruptedSoon) };
        match self {
            Self::Recover => Policy { leaves_records: true, ..plain(Unaffected) },
            Self::Add(work) => {
                Policy { stack_state: work.boots().then_some(StackState::Starting), ..plain(Interrupted) }
            }
            Self::Up { .. } => {
                Policy { mends_stack: true, stack_state: Some(StackState::Starting), ..plain(Cancelled) }
            }
            Self::Hook { hook, .. } => {
                Policy { mends_stack: hook.prepares_files(), leaves_stack_alone: true, ..plain(Cancelled) }
            }
            Self::SetUp => plain(Cancelled),
            Self::Down => Policy { stack_state: Some(StackState::Stopping), changes_variables: false, ..stopping },
            Self::Reset(_) | Self::Remove(_) | Self::Undo(..) => Policy { leaves_records: true, ..plain(Interrupted) },
            Self::Test(_) | Self::TestMerge(..) => Policy { leaves_stack_alone: true, ..plain(Cancelled) },
            Self::Sync => Policy { leaves_stack_alone: true, leaves_records: true, ..plain(Interrupted) },
            Self::Merge(_) => Policy { leaves_records: true, ..plain(Cancelled) },
            Self::Repair(_) => Policy { leaves_stack_alone: true, ..plain(Interrupted) },
            Self::Forget => Policy { leaves_records: true, ..stopping },
            Self::Trial(..) => plain(Cancelled),
            Self::Discard => Policy { leaves_records: true, ..plain(Interrupted) },
        }
    }

    /// It must wait for another of its lane's verbs.
    pub fn on_queued(&self) {
        if let Self::Test(place) | Self::TestMerge(place, _) = self {
            place.step_aside();
        }
    }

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
            Self::Test(place) => test::run(job, place),
            Self::Sync => sync::run(job),
            Self::Merge(work) => merge::run(job, *work),
            Self::TestMerge(place, profile_from) => test::candidate(job, place, profile_from.as_deref()),
            Self::Undo(record, request) => undo::run(job, record, request.as_ref()),
            Self::Repair(found) => repair::run(job, found.as_ref()),
            Self::Forget => forget::run(job),
            Self::Trial(step, sheet) => trial::step(job, step, &sheet),
            Self::Discard => discard::run(job),
        }
    }
}
