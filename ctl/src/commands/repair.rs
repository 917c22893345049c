use std::path::PathBuf;

use ccam_protocol::request::{self, Empty};
use ccam_protocol::{Notice, ask};

use crate::context::Context;
use crate::launch;
use crate::render::{Line, Ui};
use crate::result::Result;

const EXAMPLES: &str = "\
Examples:
  ccamctl repair
  ccamctl repair fix-login
  ccamctl repair --repo ~/code/renamed";

/// Reconnect lanes after their repository or LANES_ROOT has moved, and remake a missing folder
///
/// After moving a repository, run it in the new place. Undo records are reconnected too. A folder is remade from the
/// lane's commits and staged changes. Nothing is deleted.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A lane's id, slug or branch [default: every lane]
    lane: Option<String>,
    /// Where the repository is now [default: the current directory]
    #[arg(long, value_name = "DIR")]
    repo: Option<PathBuf>,
}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        // A daemon that was running while its root was moved still has the old path.
        let site = cx.site()?;
        if cx.ask(ask::daemon(Empty {}))?.root != site.root.path() {
            launch::restart(&site)?;
        }
        cx.run(ask::repair(request::Repair { lane: self.lane, repo: self.repo }), print)
    }
}

fn print(ui: &mut Ui, notices: Vec<Notice>) {
    if notices.is_empty() {
        ui.err.line(Line::from("Nothing needed repair."));
    }
    ui.notices(&notices);
}
