use std::path::PathBuf;

use ccam_protocol::ask::{self, Profiled};
use ccam_protocol::{ProfileAction, request};

use super::absolute_path;
use crate::context::Context;
use crate::render::{Line, Tone, Ui, message};
use crate::result::Result;

const EXAMPLES: &str = "\
Examples:
  ccamctl profile init
  ccamctl profile check --run";

/// Write or check the project's profile, which says how a lane installs and starts the app
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Detect the stack, and write a profile for it in .ccam/profile
    ///
    /// It says what it inferred from where, and what it is unsure of. It never overwrites a file. The new profile is
    /// trusted.
    #[command(after_help = "Examples:\n  ccamctl profile init\n  ccamctl profile init --preset compose ~/src/shop")]
    Init {
        #[command(flatten)]
        place: Place,
        /// Use this stack, whatever else the project has: a framework such as rails, or compose, procfile or library
        #[arg(long, value_name = "NAME")]
        preset: Option<String>,
        /// Say what it would infer, and write nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Find the profile's mistakes
    ///
    /// It lists every problem, and fails only if one of them is an error.
    #[command(after_help = "Examples:\n  ccamctl profile check\n  ccamctl profile check --run --json")]
    Check {
        #[command(flatten)]
        place: Place,
        /// Trust the profile, and try it in two throwaway lanes, to find what fails and what they would share
        #[arg(long)]
        run: bool,
    },
}

#[derive(Debug, clap::Args)]
struct Place {
    /// Any folder of the checkout [default: the current one]
    #[arg(value_parser = absolute_path())]
    dir: Option<PathBuf>,
}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        let (action, Place { dir }, preset, dry_run, run) = match self.action {
            Action::Init { place, preset, dry_run } => (ProfileAction::Init, place, preset, dry_run, false),
            Action::Check { place, run } => (ProfileAction::Check, place, None, false, run),
        };
        let mut request = request::Profile { action, dir, shared: Vec::new(), dry_run, preset, run };
        if action == ProfileAction::Init && !dry_run && cx.ui.can_ask() {
            request.shared = ask_what_to_share(cx, &request)?;
        }
        cx.run(ask::profile(request), |ui, profiled| print(ui, profiled, dry_run))
    }
}

fn ask_what_to_share(cx: &mut Context, request: &request::Profile) -> Result<Vec<String>> {
    let draft = ask::profile(request::Profile { dry_run: true, ..request.clone() });
    let Profiled::Made(mut made) = cx.ask(draft)? else { return Ok(Vec::new()) };
    made.remote_keys.retain(|key| {
        cx.ui.ask(format!("{key} names a database on another machine. Should every lane read and write it?").into())
    });
    Ok(made.remote_keys)
}

fn print(ui: &mut Ui, answer: Profiled, is_dry_run: bool) {
    match answer {
        Profiled::Made(made) => {
            let verb = if is_dry_run { "Would write" } else { "Wrote" };
            ui.out.line(format!("{verb} {}: {}", made.dir.display(), made.files.join(", ")).into());
            for found in &made.inferred {
                ui.out.line(
                    Line::from(found.fact.as_str()).with(Tone::Dim, format!(" (from {})", found.from)).indented(2),
                );
            }
            ui.out.flush();
            ui.notices(&made.notices);
            if !is_dry_run {
                ui.err.line(format!("Next, try it in two throwaway lanes: {}", made.next).into());
            }
        }
        Profiled::Checked(checked) => {
            ui.out.lines(checked.problems.iter().flat_map(message::problem));
            let dir = checked.dir.display();
            if checked.proven.is_empty() {
                ui.out.line(format!("No errors in the text of {dir}; `ccamctl profile check --run` tries it").into());
            } else {
                ui.out.line(format!("{dir} passed its trial:").into());
                ui.out.lines(checked.proven.iter().map(|fact| Line::from(fact.as_str()).indented(2)));
            }
        }
    }
}
