//! One file for each command: its arguments, whose comments are its help, and what it does with them.

pub mod add;
pub mod adopt;
pub mod agent;
pub mod agent_hook;
pub mod agent_worktree;
pub mod clear;
pub mod completions;
pub mod daemon;
pub mod dash;
pub mod doctor;
pub mod down;
pub mod env;
pub mod events;
pub mod forget;
pub mod gc;
pub mod hook;
pub mod list;
pub mod logs;
pub mod path;
pub mod preflight;
pub mod profile;
pub mod purge;
pub mod remove;
pub mod reset;
pub mod run;
pub mod runtime;
pub mod service;
pub mod sessions;
pub mod set;
pub mod shell_init;
pub mod show;
pub mod trust;
pub mod undo;
pub mod up;
pub mod vacuum;

use std::path::PathBuf;

use ccam_protocol::request::Target;
use clap::builder::{NonEmptyStringValueParser, TypedValueParser};

// Flattened into commands, so a doc comment here would replace their help.
#[derive(Debug, clap::Args)]
pub struct LaneArg {
    /// A lane's id, slug, branch or path [default: the lane that holds the current directory]
    // An unset variable in a script must not select the current lane.
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    pub lane: Option<String>,
}

impl From<LaneArg> for Target {
    fn from(LaneArg { lane }: LaneArg) -> Self {
        Self { lane }
    }
}

/// Parses a path so that it means the same to the daemon, whose directory is not ours.
fn absolute_path() -> impl TypedValueParser<Value = PathBuf> {
    NonEmptyStringValueParser::new().try_map(std::path::absolute)
}
