use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::process::CommandExt;
use std::process::Command;

use ccam_protocol::{Code, Error, ask};

use super::LaneArg;
use crate::context::Context;
use crate::result::Result;

const EXAMPLES: &str = "\
Examples:
  ccamctl run fix-login -- claude
  ccamctl run -- npm test";

/// Run a command in a lane, with the lane's variables
///
/// The command has your terminal, and its exit status is this one's. `reset` and `remove` end it, unless it is what
/// asked for them.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    target: LaneArg,
    /// The program and its arguments
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        let launch = cx.ask(ask::run(self.target.into()))?;
        cx.ui.notices(&launch.notices);
        cx.ui.flush();
        let mut command = Command::new(&self.command[0]);
        for name in &launch.unset {
            command.env_remove(name);
        }
        let cause = command
            .args(&self.command[1..])
            .envs(launch.variables)
            .env("PWD", &launch.cwd)
            .current_dir(launch.cwd)
            .exec();
        let hint = match cause.kind() {
            ErrorKind::NotFound if self.command[0].as_encoded_bytes().contains(&b'=') => {
                "to set a variable, start the command with env: -- env KEY=value COMMAND"
            }
            ErrorKind::NotFound => "check its name, and PATH",
            _ => "check that it is executable",
        };
        Err(Error::new(Code::Io, format!("cannot run {}: {cause}", self.command[0].display())).hint(hint))
    }
}
