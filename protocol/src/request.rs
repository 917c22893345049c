//! What a client can ask. Each request is named after its command.
//!
//! A `lane` is an id, slug, `repo/slug`, branch or path; left out, it is the lane that holds the caller's directory.
//! Unknown fields are refused, so that a misspelt `lane` cannot select that one by accident.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Action, Force, ProfileAction};

pub type Environment = BTreeMap<OsString, OsString>;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub request: Request,
    pub caller: Caller,
}

/// It has no `Debug`, so that the environment cannot end up in a log.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Caller {
    pub cwd: Option<PathBuf>,
    /// What git and hooks run with; without it they get the daemon's.
    pub env: Option<Environment>,
    /// Send this request's progress and hook output as events, ahead of the reply.
    pub progress: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Request {
    Add(Add),
    Adopt(Adopt),
    List(List),
    Show(Show),
    Path(Target),
    Set(Set),
    Clear(Target),
    Preflight(Preflight),
    Reset(Reset),
    Remove(Remove),
    Diff(Diff),
    Test(Lanes),
    Sync(Lanes),
    Merge(Merge),
    Undo(Undo),
    Repair(Repair),
    Gc(Gc),
    Forget(Target),
    Up(Up),
    Down(Down),
    Runtime(Target),
    Logs(Logs),
    Hook(Hook),
    Env(Env),
    Profile(Profile),
    /// Records the connected process as a run of the lane, which `reset` and `remove` end.
    Run(Target),
    Trust(Trust),
    Sessions(Target),
    Purge(Purge),
    Vacuum(Empty),
    /// Answered with `Subscribed`, then events until either side closes. Without `lane`, those of every lane.
    Events(Events),
    /// The daemon's status. It is stopped by SIGTERM to the pid in its handshake, which works across versions.
    Daemon(Empty),
    Doctor(Empty),
}

/// Declares the arguments of requests: every field may be left out, and no other is allowed.
macro_rules! arguments {
    ($($(#[$doc:meta])* struct $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name { $($(#[$field_doc])* pub $field: $type,)* }
    )*};
}

arguments! {
    struct Empty {}

    struct Target {
        lane: Option<String>,
    }

    struct Add {
        title: Option<String>,
        /// Any folder of the repository; the caller's directory by default.
        repo: Option<PathBuf>,
        base: Option<String>,
        /// Check out this branch, local or a remote's, instead of making one.
        branch: Option<String>,
        /// Open the pull or merge request of this number.
        pr: Option<u32>,
        /// Move the uncommitted work of the repository's checkout into the lane.
        take: bool,
        slug: Option<String>,
        fetch: bool,
        /// Trust the lane's profile, and agree to run its commits even if they are someone else's.
        trust: bool,
        up: bool,
        /// Reply when the lane is ready, instead of at once with `provisioning`.
        wait: bool,
        dry_run: bool,
    }

    struct Adopt {
        dir: Option<PathBuf>,
        title: Option<String>,
    }

    struct List {
        git: bool,
    }

    struct Show {
        lane: Option<String>,
        /// Leave out what only git can tell: the counts, and the state of the work.
        brief: bool,
    }

    /// With neither `lanes` nor `all`, the lane that holds the caller's directory.
    struct Lanes {
        lanes: Vec<String>,
        all: bool,
    }

    struct Diff {
        lane: Option<String>,
        /// For `git diff`.
        options: Vec<String>,
        /// Send no patch, and keep the objects that git needs for one until the connection closes.
        hold: bool,
    }

    struct Merge {
        lanes: Vec<String>,
        squash: bool,
        /// The message for the uncommitted work, and for a squash.
        commit: Option<String>,
        push: bool,
        keep: bool,
        no_test: bool,
        confirm: bool,
        expect: Option<String>,
    }

    /// An empty `stage` or `notes` clears it.
    struct Set {
        lane: Option<String>,
        title: Option<String>,
        stage: Option<String>,
        notes: Option<String>,
        /// A branch, or a lane to stack this one on.
        base: Option<String>,
    }

    struct Reset {
        lane: Option<String>,
        confirm: bool,
        force: Force,
        /// The fingerprint that was shown to whoever confirmed.
        expect: Option<String>,
        /// Start on a new branch of this name.
        slug: Option<String>,
        /// The next piece of work. Without `slug`, it gives that too.
        title: Option<String>,
        up: bool,
    }

    struct Remove {
        lane: Option<String>,
        /// Every lane whose `work` is `merged`, in place of one.
        merged: bool,
        confirm: bool,
        force: Force,
        expect: Option<String>,
    }

    struct Undo {
        /// A record's id, or the slug of the lane whose latest record is meant.
        record: Option<String>,
        list: bool,
        /// Only `agent-active` can stand in the way.
        force: Force,
        /// Needed to displace unpushed commits, or to take another lane's record without naming it.
        confirm: bool,
    }

    struct Repair {
        /// Every lane by default.
        lane: Option<String>,
        /// Any folder of a repository that has moved; the caller's directory by default.
        repo: Option<PathBuf>,
    }

    struct Purge {
        lane: Option<String>,
        confirm: bool,
        expect: Option<String>,
    }

    struct Gc {
        all: bool,
        /// Needed with `all`.
        confirm: bool,
    }

    struct Up {
        lane: Option<String>,
        build: bool,
        no_wait: bool,
    }

    struct Down {
        lane: Option<String>,
        all: bool,
    }

    struct Logs {
        lane: Option<String>,
        /// A service or a hook; by default, every service.
        service: Option<String>,
        tail: Option<u32>,
        /// After the reply, send new lines as events.
        follow: bool,
    }

    struct Events {
        lane: Option<String>,
        /// Also send `git_changed`.
        git: bool,
    }

    struct Trust {
        lane: Option<String>,
        revoke: bool,
        /// The digest of the profile that was shown to whoever agreed.
        expect: Option<String>,
        /// Then do the set-up that was skipped.
        set_up: bool,
    }

    struct Env {
        lane: Option<String>,
        /// A profile that cannot be read is left out with a warning, so that the lane's addresses are still moved.
        lenient: bool,
    }

    struct Hook {
        name: String,
        lane: Option<String>,
        args: Vec<String>,
        no_wait: bool,
    }
}

impl Show {
    pub fn brief(lane: Option<String>) -> Self {
        Self { lane, brief: true }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Preflight {
    pub action: Action,
    pub lane: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    pub action: ProfileAction,
    /// Any folder of the checkout; the caller's directory by default.
    pub dir: Option<PathBuf>,
    /// For `init`: what to list in `SHARED`.
    #[serde(default)]
    pub shared: Vec<String>,
    /// For `init`: say what would be written, and write nothing.
    #[serde(default)]
    pub dry_run: bool,
    /// For `init`: the stack to write a profile for, whatever else the project has.
    #[serde(default)]
    pub preset: Option<String>,
    /// For `check`: try the profile in two throwaway lanes.
    #[serde(default)]
    pub run: bool,
}
