use ccam_protocol::{Collected, ask, request, words};

use crate::confirm;
use crate::context::Context;
use crate::render::{Line, Ui, units};
use crate::result::Result;

const EXAMPLES: &str = "\
Examples:
  ccamctl gc
  ccamctl gc --all --yes";

/// Drop expired undo records, spares and database templates
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Drop those that have not expired too; this cannot be undone
    #[arg(long)]
    all: bool,
    /// Do not ask before --all
    #[arg(long, short)]
    yes: bool,
}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        let request = |confirm, _| ask::gc(request::Gc { all: self.all, confirm });
        confirm::run(cx, self.yes, None, request, print)
    }
}

fn print(ui: &mut Ui, collected: Collected) {
    ui.out.line(Line::from(match (collected.records, collected.spares + collected.templates) {
        (0, 0) => "Nothing to drop.".into(),
        (records, spares) => {
            let (records, spares) = (words::count(records, "undo record"), words::count(spares, "spare"));
            format!("Dropped {records} and {spares}, and freed {}", units::size(collected.bytes))
        }
    }));
    ui.notices(&collected.notices);
}
