use ccam_protocol::settings::LANE_VARIABLES;
use ccam_protocol::{ask, request};

use super::LaneArg;
use crate::context::Context;
use crate::result::Result;
use crate::shell::{Shell, exports};

const EXAMPLES: &str = "\
Examples:
  ccamctl env fix-login
  eval \"$(ccamctl env)\"";

/// Print a lane's variables, for a shell to evaluate
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    target: LaneArg,
    /// For `shell-init`: also the code that takes the variables back
    #[arg(long, hide = true)]
    shell: Option<Shell>,
}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        let inherited = cx.variable(LANE_VARIABLES).unwrap_or_default();
        let ask = ask::env(request::Env { lane: self.target.lane, lenient: self.shell.is_some() });
        let reply = cx.call(ask.request.clone())?;
        let (variables, notices) = &ask.answer(reply.clone())?;
        let shown = notices.iter().filter(|notice| notice.warning || self.shell.is_none());
        cx.ui.notices(&Vec::from_iter(shown.cloned()));
        let mut lines = exports::script(self.shell.unwrap_or(Shell::Bash), variables, &inherited);
        lines.extend(self.shell.map(|shell| exports::way_back(shell, variables, cx.env())));
        cx.ui.answer(&ask, reply, |ui, _| lines.iter().for_each(|line| ui.out.data(line)))
    }
}
