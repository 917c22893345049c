use ccam_protocol::{Agent, Code, Error};
use serde_json::json;
use strum::IntoEnumIterator;

use super::one_of;
use crate::agent::hooks::{Hooks, State};
use crate::agent::project;
use crate::context::Context;
use crate::render::Line;
use crate::result::Result;

const EXAMPLES: &str = "\
Examples:
  ccamctl agent install claude --worktrees
  ccamctl agent uninstall codex";

/// Add our hooks to Claude Code or Codex, or take them out
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Add the hooks, leaving every other setting as it is
    #[command(after_help = "Examples:\n  ccamctl agent install claude\n  ccamctl agent install codex --project")]
    Install {
        #[command(flatten)]
        settings: Settings,
        /// Also have `claude --worktree` make and remove lanes
        #[arg(long)]
        worktrees: bool,
    },
    /// Take the hooks out
    #[command(after_help = "Examples:\n  ccamctl agent uninstall claude")]
    Uninstall {
        #[command(flatten)]
        settings: Settings,
    },
}

// Flattened into commands, so a doc comment here would replace their help.
#[derive(Debug, clap::Args)]
struct Settings {
    /// Whose settings to change
    #[arg(value_parser = one_of(Agent::iter()))]
    agent: Agent,
    /// Change this repository's settings instead of your own
    #[arg(long)]
    project: bool,
}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        let (Action::Install { settings, .. } | Action::Uninstall { settings }) = &self.action;
        let Settings { agent, project } = *settings;
        let hooks = if project {
            Hooks::of_project(agent, &project::main_checkout()?, cx.env())
        } else {
            Hooks::of_user(agent, cx.env())
        }?;
        let changed = match self.action {
            Action::Install { worktrees: true, .. } if agent == Agent::Codex => {
                return Err(Error::new(Code::Usage, "Codex has no worktree hooks")
                    .hint("leave out --worktrees, and start it with `ccamctl run LANE -- codex`"));
            }
            Action::Install { worktrees, .. } => hooks.install(worktrees)?,
            Action::Uninstall { .. } => hooks.uninstall()?,
        };
        let installed = hooks.state()? == State::Working;
        let disabled_by = project::disabling_file(agent, cx.env()).filter(|_| installed);
        let file = hooks.file.to_string_lossy();
        let data = json!({ "agent": agent, "file": file, "installed": installed, "changed": changed, "disabled_by": disabled_by });
        cx.ui.answer_with(data, |ui| {
            let fact = match (installed, changed) {
                (true, true) => "Added our hooks to",
                (true, false) => "Our hooks are already in",
                (false, true) => "Took our hooks out of",
                (false, false) => "None of our hooks is in",
            };
            ui.out.line(format!("{fact} {file}").into());
            if let Some(file) = &disabled_by {
                ui.err.line(format!("They do not run until you take disableAllHooks out of {file}").into());
            }
            if installed && changed && agent == Agent::Codex {
                ui.err.line(Line::from("Codex skips them until you trust them: start it, and enter /hooks"));
            }
        });
        Ok(())
    }
}
