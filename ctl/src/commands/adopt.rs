use std::path::PathBuf;

use ccam_protocol::{Lane, ask, request};

use super::absolute_path;
use crate::context::Context;
use crate::render::{Ui, lane};
use crate::result::Result;

const EXAMPLES: &str = "\
Examples:
  ccamctl adopt
  ccamctl adopt ~/src/shop --title \"Main checkout\"";

/// Make a lane of a directory that you already have
///
/// An adopted lane gets ports and a stack, and can never be reset or removed. Prints its path.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The directory [default: the current one]
    #[arg(value_parser = absolute_path())]
    pub dir: Option<PathBuf>,
    /// What the work is
    #[arg(long)]
    pub title: Option<String>,
}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        cx.run(ask::adopt(request::Adopt { dir: self.dir, title: self.title }), print)
    }
}

fn print(ui: &mut Ui, adopted: Lane) {
    ui.err.line(lane::did("Adopted", adopted.id, &adopted.slug));
    ui.out.path(&adopted.cwd);
}
