use super::completions;
use crate::context::Context;
use crate::result::Result;
use crate::shell::{Shell, completion};

const EXAMPLES: &str = "\
Examples:
  eval \"$(ccamctl shell-init bash)\"    # in ~/.bashrc
  eval \"$(ccamctl shell-init zsh)\"     # in ~/.zshrc
  ccamctl shell-init fish              # piped to `source` in config.fish";

/// Print the script that lets your shell follow you into lanes
///
/// With it, the shell has a lane's variables while it stands in that lane. `add` and `undo` land you in the lane,
/// `lane NAME` switches to one, removing the lane that you stand in leaves you in its source, and Tab completes.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    shell: Shell,
}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        completions::print(cx, &(self.shell.functions() + &completion::registration(self.shell)));
        Ok(())
    }
}
