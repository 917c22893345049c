//! The command that starts a hook's keeper.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use ccam_protocol::settings;

use super::job::{DESCRIPTOR_LIMIT, LOG_DIR, PROGRAM, RESTART, RUN_DIR};
use crate::process::{Stack, daemon, mark};

pub struct HookRun<'a> {
    pub name: &'a str,
    pub script: &'a Path,
    pub args: &'a [String],
    pub cwd: &'a Path,
    /// The whole environment; bash is looked up on its PATH.
    pub env: &'a BTreeMap<OsString, OsString>,
    pub timeout: Duration,
    /// For the services that the hook spawns.
    pub restart_on_failure: bool,
}

pub(in crate::process) fn hook_command(stack: &Stack, hook: &HookRun, mark: &str) -> Command {
    let mut command = Command::new(&stack.keeper_program);
    command.arg0(crate::process::mark::KEEPER_NAME).args(["hook", hook.name, "bash"]).arg(hook.script).args(hook.args);
    command.current_dir(hook.cwd).env_clear().envs(hook.env);
    command.env(HARNESS_SPAWN.0, HARNESS_SPAWN.1).env(mark::VARIABLE, mark).env(PROGRAM, &stack.keeper_program);
    command.env(RUN_DIR, &stack.run_dir).env(LOG_DIR, &stack.log_dir);
    command.env(RESTART, if hook.restart_on_failure { "on-failure" } else { "no" });
    let callers = hook.env.get(OsStr::new(settings::OPEN_FILES)).and_then(|limit| limit.to_str()?.parse().ok());
    match callers.or(daemon::original_descriptor_limit()) {
        Some(limit) => command.env(DESCRIPTOR_LIMIT, limit.to_string()),
        None => command.env_remove(DESCRIPTOR_LIMIT),
    };
    command
}

/// The form in which bash, from 3.2 on, passes an exported function to its children. The words go through a pipe, since
/// a keeper's arguments show in `ps` for as long as its service runs, and may hold a secret.
const HARNESS_SPAWN: (&str, &str) = (
    "BASH_FUNC_harness_spawn%%",
    r#"() { printf '%s\0' "$@" | ( exec -a ccam-keeper "$CCAM_KEEPER" service "${1-}" ); }"#,
);
