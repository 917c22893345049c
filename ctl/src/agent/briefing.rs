//! What an agent gets at the start of a session in a lane: a note, and the lane's variables for its shell.

use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use ccam_protocol::request::{self, Show};
use ccam_protocol::{Agent, Call, Caller, Environment, Lane, Reply, Request};
use serde_json::json;

use crate::client;
use crate::shell::{Shell, exports};
use crate::site::Site;

/// A session starts without its note rather than wait longer for the daemon.
const PATIENCE: Duration = Duration::from_secs(2);

pub fn give(env: &Environment, agent: Agent, cwd: PathBuf) {
    let ((sender, answer), their_env) = (mpsc::channel(), env.clone());
    std::thread::spawn(move || sender.send(ask(their_env, cwd)).is_ok());
    let Ok(Some((lane, script))) = answer.recv_timeout(PATIENCE) else { return };
    // Codex may have inherited the variable from a Claude Code session, whose file it is.
    let file = env.get(OsStr::new("CLAUDE_ENV_FILE")).filter(|_| agent == Agent::Claude);
    let has_variables = file.zip(script).is_some_and(|(file, script)| append(file.as_ref(), &script).is_ok());
    let output = json!({ "hookEventName": "SessionStart", "additionalContext": note(&lane, has_variables) });
    let _ = writeln!(std::io::stdout(), "{}", json!({ "hookSpecificOutput": output }));
}

/// The lane, and the shell code that sets its variables.
fn ask(env: Environment, cwd: PathBuf) -> Option<(Lane, Option<String>)> {
    let site = Site::locate(&env).ok()?;
    let inherited = env.get(OsStr::new(ccam_protocol::settings::LANE_VARIABLES)).cloned().unwrap_or_default();
    let caller = Caller { cwd: Some(cwd), env: Some(env), progress: false };
    let call = |request| client::call_quietly(&site, &Call { request, caller: caller.clone() }).ok();
    // First, since this is what gives the lane its ports.
    let script = match call(Request::Env(request::Env { lane: None, lenient: true })) {
        Some(Reply::Env { variables, .. }) => {
            Some(exports::script(Shell::Bash, &variables, &inherited.to_string_lossy()).join("\n"))
        }
        _ => None,
    };
    let Reply::Show(listed) = call(Request::Show(Show::brief(None)))? else { return None };
    Some((listed.lane, script))
}

fn append(file: &Path, script: &str) -> std::io::Result<()> {
    let mut file = std::fs::File::options().append(true).create(true).mode(0o600).open(file)?;
    file.write_all(format!("\n{script}\n").as_bytes())
}

/// It goes to the model, so it holds no variable's value: one may be a password.
fn note(lane: &Lane, has_variables: bool) -> String {
    let branch = lane.branch.as_ref().map(|branch| format!(", on branch {branch}")).unwrap_or_default();
    let mut lines = vec![format!("You are in CCAM lane {} ({}): {}{branch}.", lane.id, lane.slug, lane.cwd.display())];
    if !lane.ports.is_empty() {
        lines.push("Other lanes run beside it, so use only its own ports:".into());
        lines.extend(lane.ports.iter().map(|(name, port)| format!("- {name}: port {port}, {}", lane.url(*port))));
    }
    lines.push(if has_variables {
        "Your shell has the lane's variables.".into()
    } else {
        "`ccamctl run -- COMMAND` runs a command with the lane's variables.".into()
    });
    lines.push(
        "`ccamctl up` starts or restarts its services, `ccamctl down` stops them, `ccamctl runtime` checks them and \
         `ccamctl logs` shows their output. `ccamctl test` runs the tests in turn with other lanes, and \
         `ccamctl sync` rebases on the base. Say how far the work is with `ccamctl set --stage STAGE`."
            .into(),
    );
    lines.join("\n")
}
