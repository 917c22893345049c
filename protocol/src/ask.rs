//! Each request, with the type of its answer. A reply of another kind is an error, and never passes for a success.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::request::{self, Empty, Target};
use crate::{
    Check, Code, Collected, DaemonStatus, Diff, Discarded, Error, HookRan, Lane, LaneId, Launch, Listed, Logs, Notice,
    Outcomes, Plan, Preflight, Prepared, ProfileChecked, ProfileMade, PurgePreflight, Purged, Reply, Request, Runtime,
    Session, Stopped, Trusted, UndoRecord, Vacuumed, Verb, advice,
};

/// A request that is answered with an `A`.
#[derive(Clone)]
pub struct Ask<A> {
    pub request: Request,
    read: fn(Reply) -> Option<A>,
}

impl<A> Ask<A> {
    pub fn answer(&self, reply: Reply) -> Result<A, Error> {
        (self.read)(reply).ok_or_else(|| {
            Error::new(Code::Protocol, format!("the daemon's reply does not fit `{}`", <&str>::from(&self.request)))
                .hint(advice!["install ccamd and ccamctl together, and run ", Verb::DaemonRestart])
        })
    }
}

/// With `no_wait`, the verb has only been accepted.
#[derive(Clone)]
pub enum Awaited<T> {
    Done(T),
    Accepted(LaneId),
}

pub enum Added {
    Lane(Box<Prepared>),
    DryRun(Plan),
}

pub enum Removed {
    Lane(Box<Discarded>),
    Merged(Outcomes),
}

pub enum Undone {
    Lane(Box<Prepared>),
    Take(Outcomes),
    List(Vec<UndoRecord>),
}

pub enum Counted {
    Work(Box<Preflight>),
    History(PurgePreflight),
}

pub enum Profiled {
    Made(ProfileMade),
    Checked(ProfileChecked),
}

macro_rules! requests {
    ($($name:ident: $variant:ident($arguments:ty) -> $answer:ty { $($reply:pat => $value:expr),+ })*) => {
        $(pub fn $name(arguments: $arguments) -> Ask<$answer> {
            let read = |reply| match reply {
                $($reply => Some($value),)+
                _ => None,
            };
            Ask { request: Request::$variant(arguments), read }
        })*

        /// Does not compile while a request is missing from the table.
        const _: fn(&Request) = |request| match request {
            $(Request::$variant(_) => {})*
        };
    };
}

requests! {
    add: Add(request::Add) -> Added { Reply::Prepared(it) => Added::Lane(it), Reply::Plan(it) => Added::DryRun(it) }
    adopt: Adopt(request::Adopt) -> Lane { Reply::Lane(it) => *it }
    list: List(request::List) -> Vec<Listed> { Reply::List(it) => it }
    show: Show(request::Show) -> Listed { Reply::Show(it) => *it }
    path: Path(Target) -> PathBuf { Reply::Path { path } => path }
    set: Set(request::Set) -> Lane { Reply::Lane(it) => *it }
    clear: Clear(Target) -> Lane { Reply::Lane(it) => *it }
    preflight: Preflight(request::Preflight) -> Counted {
        Reply::Preflight(it) => Counted::Work(it), Reply::PurgePreflight(it) => Counted::History(it)
    }
    reset: Reset(request::Reset) -> Discarded { Reply::Discarded(it) => *it }
    remove: Remove(request::Remove) -> Removed {
        Reply::Discarded(it) => Removed::Lane(it), Reply::Outcomes(it) => Removed::Merged(it)
    }
    diff: Diff(request::Diff) -> Diff { Reply::Diff(it) => it }
    test: Test(request::Lanes) -> Outcomes { Reply::Outcomes(it) => it }
    sync: Sync(request::Lanes) -> Outcomes { Reply::Outcomes(it) => it }
    merge: Merge(request::Merge) -> Outcomes { Reply::Outcomes(it) => it }
    undo: Undo(request::Undo) -> Undone {
        Reply::Prepared(it) => Undone::Lane(it),
        Reply::Outcomes(it) => Undone::Take(it),
        Reply::Records(it) => Undone::List(it)
    }
    repair: Repair(request::Repair) -> Vec<Notice> { Reply::Repaired { notices } => notices }
    gc: Gc(request::Gc) -> Collected { Reply::Gc(it) => it }
    forget: Forget(Target) -> (Lane, Vec<Notice>) { Reply::Forgotten { lane, notices } => (*lane, notices) }
    up: Up(request::Up) -> Awaited<Runtime> {
        Reply::Runtime(it) => Awaited::Done(*it), Reply::Accepted { lane } => Awaited::Accepted(lane)
    }
    down: Down(request::Down) -> Vec<Stopped> { Reply::Down { lanes } => lanes }
    runtime: Runtime(Target) -> Runtime { Reply::Runtime(it) => *it }
    logs: Logs(request::Logs) -> Logs { Reply::Logs(it) => it }
    hook: Hook(request::Hook) -> Awaited<HookRan> {
        Reply::Hook(it) => Awaited::Done(it), Reply::Accepted { lane } => Awaited::Accepted(lane)
    }
    env: Env(request::Env) -> (BTreeMap<String, String>, Vec<Notice>) {
        Reply::Env { variables, notices } => (variables, notices)
    }
    profile: Profile(request::Profile) -> Profiled {
        Reply::ProfileMade(it) => Profiled::Made(it), Reply::ProfileChecked(it) => Profiled::Checked(it)
    }
    run: Run(Target) -> Launch { Reply::Launch(it) => it }
    trust: Trust(request::Trust) -> Trusted { Reply::Trusted(it) => it }
    sessions: Sessions(Target) -> Vec<Session> { Reply::Sessions(it) => it }
    purge: Purge(request::Purge) -> Purged { Reply::Purged(it) => it }
    vacuum: Vacuum(Empty) -> Vacuumed { Reply::Vacuumed(it) => it }
    events: Events(request::Events) -> () { Reply::Subscribed {} => () }
    daemon: Daemon(Empty) -> DaemonStatus { Reply::Daemon(it) => it }
    doctor: Doctor(Empty) -> Vec<Check> { Reply::Doctor(it) => it }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_of_another_kind_is_an_error() {
        let ask = path(Target::default());
        assert_eq!(ask.answer(Reply::Path { path: "/a".into() }), Ok("/a".into()));
        assert_eq!(ask.answer(Reply::Subscribed {}).unwrap_err().code, Code::Protocol);
    }
}
