use ccam_protocol::settings::LANE_VARIABLES;
use ccam_protocol::{Reply, Request};

use super::LaneArg;
use crate::Result;
use crate::context::Context;
use crate::render::Ui;
use crate::shell::exports;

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
}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        let inherited = cx.variable(LANE_VARIABLES).unwrap_or_default();
        let reply = cx.call(Request::Env(self.target.into()))?;
        if let Reply::Env { notices, .. } = &reply {
            cx.ui.notices(notices);
        }
        cx.ui.answer(reply, |ui, reply| print(ui, reply, &inherited));
        Ok(())
    }
}

fn print(ui: &mut Ui, reply: Reply, inherited: &str) {
    let Reply::Env { variables, .. } = reply else { return };
    exports::script(&variables, inherited).iter().for_each(|line| ui.out.data(line));
}
