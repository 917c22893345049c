use ccam_protocol::{Code, Error, Reply, Request};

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
            return cx.run(Request::Path(self.target.into()), print);
        }
        let Reply::Show(shown) = cx.call(Request::Show(self.target.into()))? else { return Ok(()) };
        let none = || Error::new(Code::NotWorktree, format!("lane {} is in no git repository", shown.lane.id));
        cx.ui.answer(Reply::Path { path: shown.lane.source_repo.clone().ok_or_else(none)? }, print);
        Ok(())
    }
}

fn print(ui: &mut Ui, reply: Reply) {
    let Reply::Path { path } = reply else { return };
    ui.out.path(&path);
}
