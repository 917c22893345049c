use ccam_protocol::{Vacuumed, ask, request};

use crate::context::Context;
use crate::render::{Line, Ui, units};
use crate::result::Result;

const EXAMPLES: &str = "\
Examples:
  ccamctl vacuum";

/// Give the space that `purge` freed back to the disk
///
/// It locks the history database while it runs. Lanes keep working, and new events are stored afterwards.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        cx.ui.err.line(Line::from("This locks the history database until it is done; new events wait for it."));
        cx.ui.flush();
        cx.run(ask::vacuum(request::Empty {}), print)
    }
}

fn print(ui: &mut Ui, sizes: Vacuumed) {
    let (before, after) = (units::size(sizes.bytes_before), units::size(sizes.bytes_after));
    ui.out.line(format!("The history took {before}, and now takes {after}").into());
}
