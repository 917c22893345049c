//! Starts a stack: down, directories, set-up, build, boot, health. One that is not healthy is left running, as evidence.

use std::net::ToSocketAddrs;
use std::time::Duration;

use ccam_protocol::{Hook, Kind, Ports, Runtime, UndeclaredPort};

use super::stop::{self, Stop};
use super::{health_wait, ports, runtime};
use crate::failure::Result;
use crate::job::{Flaw, Job};
use crate::lane::evidence::Findings;
use crate::lane::hooks::Hooks;
use crate::lane::{last_error, setup};
use crate::profile::{Profile, trust};
use crate::undo::snapshot::Snapshot;
use crate::{files, process};

/// How long a stack that has just started may keep the next spares waiting.
const LONGEST_START: Duration = Duration::from_secs(15);

/// The last step of `add` and `reset`, which take `--up`.
pub fn or_only_set_up(job: &Job, up: bool, snapshot: &mut Snapshot) -> Result<Option<Runtime>> {
    if !up {
        return setup::unasked(job, snapshot).map(|()| None);
    }
    let runtime = boot(job, false, Some(snapshot))?;
    // A development server listens first and compiles afterwards, and the user is waiting for its first page.
    if let Some(stack) = job.host.stack(&job.host.lane(job.lane)?) {
        let precedence = job.host.spares.give_precedence();
        job.afterwards(move |_| {
            stack.await_rest(LONGEST_START);
            drop(precedence);
            Ok(())
        });
    }
    Ok(Some(runtime))
}

/// `after_checkout` is the snapshot of the verb that has just checked the lane out, if one has.
pub fn boot(job: &Job, build: bool, after_checkout: Option<&mut Snapshot>) -> Result<Runtime> {
    let lane = job.usable_lane()?;
    trust::check_not_foreign(&job.host, &job.record()?)?;
    let profile = Profile::require(&lane)?;
    if profile.has_stack() {
        profile.require_script(Hook::Boot)?;
    }
    if build {
        profile.require_script(Hook::Build)?;
    }
    trust::grant(&job.host, trust::repository_of(&lane), &profile.dir)?;
    stop::stop_stack(job, Stop::Asked)?;
    let former = lane.ports.clone();
    let hooks = Hooks::prepare(job, lane, profile, true)?;
    note_moves(job, &former, &hooks.lane.ports);
    last_error::clear(&hooks.dir);
    if hooks.lane.kind == Kind::Managed {
        hooks.profile.keys.lane_dirs.iter().try_for_each(|dir| files::create_dirs_inside(&hooks.lane.cwd, dir))?;
    }
    let (mut hooks, findings) = match after_checkout {
        Some(snapshot) => {
            // `boot` may overwrite an ignored file too.
            snapshot.before_hook()?;
            setup::complete(job, hooks, snapshot)?
        }
        None => setup::catch_up(job, hooks)?,
    };
    if let Some(error) = findings.map_or_else(|| Findings::gather(job, &hooks, false), Ok)?.sharing() {
        return Err(last_error::keep(&hooks.dir, None, error));
    }
    if build {
        setup::after_hook(job, &mut hooks, |hooks| hooks.run(Hook::Build, &[]))?;
    }
    if hooks.profile.has_stack() {
        hooks.run(Hook::Boot, &[])?;
        health_wait::wait(job, &hooks)?;
    } else {
        job.note("the lane is set up, and its profile has no boot.sh, so there is nothing to start");
    }
    // Other browsers resolve such a name themselves.
    if cfg!(target_os = "macos") && (hooks.lane.host.as_str(), 0).to_socket_addrs().is_err() {
        job.note(format!("Safari cannot open {} before macOS 26: use another browser, or 127.0.0.1", hooks.lane.host));
    }
    let runtime = runtime::observe(&job.host, &job.requester, job.lane)?;
    for UndeclaredPort { port, process, .. } in &runtime.undeclared_ports {
        let warning =
            format!("{process} also listens on {port}, which no other lane can then have: give it a port from PORTS");
        job.warn_of(warning, Flaw::SidePort);
    }
    Ok(runtime)
}

/// A bookmark or an open tab still has the old number.
fn note_moves(job: &Job, former: &Ports, now: &Ports) {
    for (name, old) in former {
        let Some(new) = now.get(name).filter(|new| *new != old) else { continue };
        let cause = process::occupant(*old).map(|it| format!(", since {} holds {old}", ports::describe(Some(&it))));
        job.note(format!("port {name} moved from {old} to {new}{}", cause.unwrap_or_default()));
    }
}
