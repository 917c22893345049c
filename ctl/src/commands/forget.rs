use ccam_protocol::{Lane, Notice, ask};

use super::LaneArg;
use crate::context::Context;
use crate::render::{Ui, lane};
use crate::result::Result;

const EXAMPLES: &str = "\
Examples:
  ccamctl forget shop";

/// Stop a lane's stack and drop its record, touching no file
///
/// For an adopted lane, or one that `remove` refuses to touch.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    target: LaneArg,
}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        cx.run(ask::forget(self.target.into()), print)
    }
}

fn print(ui: &mut Ui, (gone, notices): (Lane, Vec<Notice>)) {
    ui.notices(&notices);
    ui.out.line(lane::did("Forgot", gone.id, &gone.slug).plain(format!("; {} is untouched", gone.cwd.display())));
}
