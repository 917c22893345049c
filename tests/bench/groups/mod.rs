//! The groups of measurements. Each makes its own sandboxes and prints its own tables.

mod agent;
mod burst;
mod conflicts;
mod dash;
mod idle;
mod list;
mod merge;
mod real_apps;
mod stacks;
mod templates;
mod verbs;
mod worktrees;

use crate::Bench;

#[derive(Clone, Copy, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Group {
    /// Vite and Next.js, installed and to their first page (needs npm and the network)
    RealApps,
    /// A migrated database (needs POSTGRES_FOR_TESTS)
    Templates,
    /// add, remove and reset, and what a spare costs
    Worktrees,
    /// list --git, with nine lanes
    List,
    /// merge, sync and diff, and a lane of 1,000 commits
    Merge,
    /// Foreseeing conflicts among 99 lanes
    Conflicts,
    /// up, down, runtime and list, and the floors
    Stacks,
    /// Memory and wake-ups, with nine stacks (Linux only)
    Idle,
    /// agent-hook, with the daemon up and away
    Agent,
    /// The other verbs, by command line and socket, with 1, 9 and 99 lanes
    Verbs,
    /// The dashboard, with 1, 9 and 99 lanes
    Dash,
    /// Eight adds at once
    Burst,
}

impl Group {
    pub fn run(self, bench: &Bench) {
        match self {
            Self::RealApps => real_apps::run(bench),
            Self::Templates => templates::run(bench),
            Self::Worktrees => worktrees::run(bench),
            Self::List => list::run(bench),
            Self::Merge => merge::run(bench),
            Self::Conflicts => conflicts::run(bench),
            Self::Stacks => stacks::run(bench),
            Self::Idle => idle::run(bench),
            Self::Agent => agent::run(bench),
            Self::Verbs => verbs::run(bench),
            Self::Dash => dash::run(bench),
            Self::Burst => burst::run(bench),
        }
    }
}
