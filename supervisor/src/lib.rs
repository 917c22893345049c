//! `ccamd`, the daemon that owns the lanes. `docs/architecture.md` is the map.

mod actors;
mod agents;
mod consent;
mod daemon;
mod databases;
mod diagnostics;
mod environment;
mod failure;
mod fault;
mod files;
mod git;
mod host;
mod job;
mod lane;
mod merge;
mod parallel;
mod presets;
mod process;
mod profile;
mod repository;
mod requester;
mod review;
mod server;
mod stack;
mod trial;
mod turns;
mod undo;
mod verbs;
mod watcher;
mod worktree;

use std::io::Write;
use std::process::ExitCode;

use ccam_protocol::{Error, Verb};
use daemon::Outcome;
use failure::Context;

const USAGE: &str = "\
The daemon behind ccamctl, which starts it when needed.

Usage: ccamd [--detach | --service | --launchd]

  --detach   Run in the background, and log to .state/ccamd.log in LANES_ROOT
  --service  Run under systemd, and log there too
  --launchd  The same under launchd
  --version  Print the version";

/// What `--detach` runs once it has left its caller.
const DETACHED: &str = "--detached";

pub fn main() -> ExitCode {
    process::keep_if_asked();
    let args: Vec<_> = std::env::args_os().skip(1).map(|arg| arg.to_string_lossy().into_owned()).collect();
    let (text, status) = match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [] => return in_foreground(false),
        ["--service"] => return in_foreground(true),
        // launchd starts a job again whenever it fails, and a restart cannot cure a refusal.
        ["--launchd"] => {
            let _ = in_foreground(true);
            return ExitCode::SUCCESS;
        }
        ["--detach"] => return report(process::detach(DETACHED).to("detach").map(drop)),
        [DETACHED] => return detached(),
        ["--version" | "-V"] => (concat!("ccamd ", env!("CARGO_PKG_VERSION")), 0),
        ["--help" | "-h"] => (USAGE, 0),
        _ => (USAGE, 2),
    };
    let _ = writeln!(std::io::stdout(), "{text}");
    status.into()
}

fn in_foreground(is_service: bool) -> ExitCode {
    process::raise_descriptor_limit();
    // Hooks must not inherit the line to the manager.
    let env = std::env::vars_os().filter(|(name, _)| name != "NOTIFY_SOCKET").collect();
    match daemon::run(env, is_service, || drop(sd_notify::notify(&[sd_notify::NotifyState::Ready]))) {
        Ok(Outcome::Stopped) => return ExitCode::SUCCESS,
        Ok(Outcome::AnotherIsServing) => {
            eprintln!("error: a daemon already serves this root\nhint: stop it with {}", Verb::DaemonStop.step())
        }
        Err(Error { message, hint, .. }) => {
            eprintln!("error: {message}{}", hint.map(|hint| format!("\nhint: {hint}")).unwrap_or_default())
        }
    }
    ExitCode::FAILURE
}

/// Whoever started it reads stdout: it closes once a daemon is serving, after one JSON error if none is.
fn detached() -> ExitCode {
    let close_stdout = || drop(std::fs::File::options().write(true).open("/dev/null").map(nix::unistd::dup2_stdout));
    process::raise_descriptor_limit();
    report(daemon::run(std::env::vars_os().collect(), true, close_stdout).map(drop))
}

fn report(outcome: Result<(), Error>) -> ExitCode {
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    let _ = writeln!(std::io::stdout(), "{}", serde_json::json!(error));
    ExitCode::FAILURE
}
