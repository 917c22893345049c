//! How a keeper is told what to do: its arguments and environment, written and read in this one place.
//!
//! After an upgrade an old daemon starts new keepers, so this may be added to but not changed.

use std::env;
use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use crate::process::record::Kind;
use crate::process::{HookRun, Stack, daemon, mark};

const PROGRAM: &str = "CCAM_KEEPER";
const RUN_DIR: &str = "CCAM_KEEPER_RUN_DIR";
const LOG_DIR: &str = "CCAM_KEEPER_LOG_DIR";
const RESTART: &str = "CCAM_KEEPER_RESTART";
const DESCRIPTOR_LIMIT: &str = "CCAM_KEEPER_NOFILE";

/// The form in which bash, from 3.2 on, passes an exported function to its children.
const HARNESS_SPAWN: (&str, &str) =
    ("BASH_FUNC_harness_spawn%%", r#"() { ( exec -a ccam-keeper "$CCAM_KEEPER" service "$@" ); }"#);

const LONGEST_NAME: usize = 64;

pub(in crate::process) fn hook_command(stack: &Stack, hook: &HookRun, mark: &str) -> Command {
    let mut command = Command::new(&stack.keeper_program);
    command.arg0(super::NAME).args(["hook", hook.name, "bash"]).arg(hook.script).args(hook.args);
    command.current_dir(hook.cwd).env_clear().envs(hook.env);
    command.env(HARNESS_SPAWN.0, HARNESS_SPAWN.1).env(mark::VARIABLE, mark).env(PROGRAM, &stack.keeper_program);
    command.env(RUN_DIR, &stack.run_dir).env(LOG_DIR, &stack.log_dir);
    command.env(RESTART, if hook.restart_on_failure { "on-failure" } else { "no" });
    match daemon::original_descriptor_limit() {
        Some(limit) => command.env(DESCRIPTOR_LIMIT, limit.to_string()),
        None => command.env_remove(DESCRIPTOR_LIMIT),
    };
    command
}

pub(super) struct Job {
    pub kind: Kind,
    pub name: String,
    pub program: OsString,
    pub args: Vec<OsString>,
    pub run_dir: PathBuf,
    pub log_dir: PathBuf,
    pub mark: String,
    pub restart: bool,
    pub descriptor_limit: Option<nix::libc::rlim_t>,
}

impl Job {
    pub fn parse(args: Vec<OsString>) -> io::Result<Self> {
        let mut args = args.into_iter();
        let (Some(kind), Some(name), Some(program)) = (args.next(), args.next(), args.next()) else {
            return Err(io::Error::other("usage: harness_spawn NAME COMMAND [ARG...]"));
        };
        let kind = if kind == "hook" { Kind::Hook } else { Kind::Service };
        let name = name.to_string_lossy().into_owned();
        let mut mark = required(mark::VARIABLE)?.to_string_lossy().into_owned();
        if kind == Kind::Service {
            check_service_name(&name)?;
            // A mark of its own, so that ending the hook by mark does not end the service.
            mark = mark::fresh(mark::stem(&mark));
        }
        Ok(Self {
            kind,
            name,
            program,
            args: args.collect(),
            run_dir: required(RUN_DIR)?.into(),
            log_dir: required(LOG_DIR)?.into(),
            mark,
            restart: kind == Kind::Service && env::var_os(RESTART).is_some_and(|policy| policy == "on-failure"),
            // A service keeps whatever limit its hook has set since.
            descriptor_limit: env::var(DESCRIPTOR_LIMIT)
                .ok()
                .filter(|_| kind == Kind::Hook)
                .and_then(|n| n.parse().ok()),
        })
    }
}

fn required(variable: &str) -> io::Result<OsString> {
    env::var_os(variable).ok_or_else(|| io::Error::other(format!("{variable} is not set; this works only in a hook")))
}

fn check_service_name(name: &str) -> io::Result<()> {
    let plain = |c: char| c.is_ascii_alphanumeric() || c == '_';
    if name.len() > LONGEST_NAME || !name.starts_with(plain) || !name.chars().all(|c| plain(c) || "-.".contains(c)) {
        return Err(io::Error::other(format!(
            "{name:?} cannot name a service: use up to {LONGEST_NAME} letters, digits, '_', '-' and '.', \
             starting with a letter or digit"
        )));
    }
    if name.to_ascii_lowercase().parse::<ccam_protocol::Hook>().is_ok() {
        return Err(io::Error::other(format!("{name:?} is the name of a hook and its log; try \"{name}-service\"")));
    }
    Ok(())
}
