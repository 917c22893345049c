use std::path::PathBuf;

use ccam_protocol::request::Show;
use ccam_protocol::{Code, Error, Reply, ask};

use super::LaneArg;
use crate::context::Context;
use crate::render::Ui;
use crate::result::Result;

const EXAMPLES: &str = "\
Examples:
  ccamctl path 3
  cd \"$(ccamctl path fix-login)\"";

/// Print a lane's directory
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    target: LaneArg,
    /// Print the checkout that the lane was made from instead
    #[arg(long)]
    source: bool,
}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        if !self.source {
            return cx.run(ask::path(self.target.into()), print);
        }
        let shown = cx.ask(ask::show(Show::brief(self.target.lane)))?;
        let none = || Error::new(Code::NotWorktree, format!("lane {} is in no git repository", shown.lane.id));
        let path = shown.lane.source_repo.clone().ok_or_else(none)?;
        cx.ui.answer(&ask::path(Default::default()), Reply::Path { path }, print)
    }
}

fn print(ui: &mut Ui, path: PathBuf) {
    ui.out.path(&path);
}
