use crate::context::Context;
use crate::result::Result;
use crate::shell::{Shell, completion};

const EXAMPLES: &str = "\
Examples:
  ccamctl completions fish
  source <(ccamctl completions bash)";

/// Print the script that completes commands, lanes, services and hooks
///
/// `shell-init` includes it.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    shell: Shell,
}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        print(cx, &completion::registration(self.shell));
        Ok(())
    }
}

pub fn print(cx: &mut Context, script: &str) {
    cx.ui.answer_with(serde_json::json!({ "script": script }), |ui| script.lines().for_each(|line| ui.out.data(line)));
}
