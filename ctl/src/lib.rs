//! `ccamctl`: turns a command line into a request to `ccamd`, and its reply into words or JSON.

mod agent;
mod cli;
mod client;
mod commands;
mod confirm;
mod connection;
mod context;
mod dash;
mod launch;
mod programs;
#[cfg(test)]
mod reference;
mod render;
mod result;
mod review;
mod service;
mod shell;
mod site;
mod usage;

use std::process::ExitCode;

use ccam_protocol::{Code, Environment};

use crate::cli::Cli;
use crate::context::Context;
use crate::render::Ui;
use crate::result::Result;

/// For completion, the man pages and the command reference.
pub fn grammar() -> clap::Command {
    <Cli as clap::CommandFactory>::command()
}

pub fn main() -> ExitCode {
    let args: Vec<_> = std::env::args_os().collect();
    let env: Environment = std::env::vars_os().collect();
    if let Some(hook) = commands::agent_hook::Args::without_clap(&args) {
        hook.run_silently(env);
        return ExitCode::SUCCESS;
    }
    shell::completion::answer_if_asked(grammar);
    let parsed = Cli::from_args(&args);
    let json = parsed.as_ref().map_or_else(|_| usage::asks_for_json(&args), |cli| cli.global.json);
    let mut cx = Context::new(env, json);
    let result = match parsed {
        Ok(cli) => shell::keep_on_firm_ground(&mut cx, |cx| cli.command.run(cx)),
        Err(usage) if json && usage.use_stderr() => Err(usage::to_error(&usage)),
        // Clap would quote the argument as it is.
        Err(usage)
            if usage.use_stderr() && args.iter().any(|arg| arg.to_string_lossy().contains(render::is_harmful)) =>
        {
            Err(usage::to_error(&usage))
        }
        Err(usage) => {
            // Nobody is left to tell if the pipe has closed.
            let _ = usage.print();
            return if usage.use_stderr() { Code::Usage.exit_status().into() } else { ExitCode::SUCCESS };
        }
    };
    finish(&mut cx.ui, result)
}

fn finish(ui: &mut Ui, result: Result) -> ExitCode {
    ui.flush();
    let Err(error) = result.and_then(|()| ui.out.check()) else { return ExitCode::SUCCESS };
    ui.fail(&error);
    error.code.exit_status().into()
}
