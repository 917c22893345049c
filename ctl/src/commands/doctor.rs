use ccam_protocol::request::Empty;
use ccam_protocol::{Agent, Check, Details, Error, Reply, Request, Verdict, ask};

use crate::agent::hooks::{Hooks, State};
use crate::agent::project;
use crate::context::Context;
use crate::render::checks;
use crate::result::Result;

const EXAMPLES: &str = "\
Examples:
  ccamctl doctor
  ccamctl doctor --json";

/// Check the installation, and say how to fix what is wrong
///
/// It looks at git, the daemon, the service, agent hooks, this checkout's profile and its data servers, disk use and
/// leftovers. It changes nothing, and fails only if something is broken.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        let mut found = daemon(cx).unwrap_or_else(|error| vec![Check::broken("daemon", error)]);
        found.extend(service(cx));
        found.extend([Agent::Claude, Agent::Codex].map(|agent| hooks(cx, agent)));
        let reply = Check::conclude(found)?;
        cx.ui.answer(&ask::doctor(Empty {}), reply, |ui, found| ui.out.lines(checks::report(&found)))
    }
}

/// The daemon itself, and all that it checks.
fn daemon(cx: &mut Context) -> Result<Vec<Check>> {
    let status = ask::daemon(Empty {}).answer(cx.call_impatiently(Request::Daemon(Empty {}))?)?;
    let message = format!("version {}, pid {}, in {}", status.version, status.pid, status.root.display());
    let itself = match status.version == env!("CARGO_PKG_VERSION") {
        true => Check::ok("daemon", message),
        false => Check::found(
            "daemon",
            Verdict::Warning,
            message,
            "it is not this ccamctl's version; run `ccamctl daemon restart`",
        ),
    };
    let theirs = match cx.call(Request::Doctor(Empty {})) {
        Ok(Reply::Doctor(checks)) => checks,
        Err(Error { details: Some(ref details), .. }) if let Details::Checks { checks } = &**details => checks.clone(),
        other => other.map(|_| Vec::new())?,
    };
    Ok([vec![itself], theirs].concat())
}

fn service(cx: &Context) -> Option<Check> {
    let service = cx.site().ok()?.service;
    Some(if !service.is_installed() {
        Check::found(
            "service",
            Verdict::Absent,
            "the daemon starts on demand",
            "`ccamctl service install` starts it at login",
        )
    } else if service.check_running().is_err() {
        Check::found(
            "service",
            Verdict::Warning,
            format!("{} is installed, and is not what runs the daemon", service.name),
            "run `ccamctl service install` again",
        )
    } else {
        Check::ok("service", service.name)
    })
}

fn hooks(cx: &Context, agent: Agent) -> Check {
    let name = agent.to_string();
    let of_project = project::hooks_around(agent, cx.env())
        .into_iter()
        .find(|it| it.state().is_ok_and(|state| state != State::Absent));
    let install = format!("`ccamctl agent install {agent}{}`", if of_project.is_some() { " --project" } else { "" });
    let found = of_project.map_or_else(|| Hooks::of_user(agent, cx.env()), Ok);
    match found.and_then(|hooks| Ok((hooks.state()?, format!("hooks in {}", hooks.file.display())))) {
        Ok((State::Working, hooks)) => match project::disabling_file(agent, cx.env()) {
            None => Check::ok(&name, hooks),
            Some(file) => Check::found(
                &name,
                Verdict::Warning,
                format!("{hooks} are turned off"),
                format!("take disableAllHooks out of {file}"),
            ),
        },
        Ok((State::Stale(program), hooks)) => Check::found(
            &name,
            Verdict::Broken,
            format!("{hooks} name {program}, which is missing"),
            format!("run {install}"),
        ),
        Ok((State::Absent, _)) => {
            Check::found(&name, Verdict::Absent, "no hooks", format!("{install} shows its status in lanes"))
        }
        Err(error) => Check { verdict: Verdict::Warning, ..Check::broken(&name, error) },
    }
}
