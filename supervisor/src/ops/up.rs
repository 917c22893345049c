//! `up`: down, directories, set-up, build, boot, health. A stack that is not healthy is left running, as evidence.

use std::time::Duration;

use ccam_protocol::{Code, Error, Hook, Kind, Lane, Runtime};

use super::down::{self, Stop};
use super::hook::Hooks;
use super::{Job, setup, trust};
use crate::failure::{Context, Result};
use crate::host::label;
use crate::inspect::{compose, logs, runtime};
use crate::process::{Interrupt, Listener, Occupant, Readiness, Service};
use crate::profile::Profile;
use crate::{files, last_error, parallel, ports};

/// With no port and no health hook, staying alive this long is the only sign that a service started.
const PROBATION: Duration = Duration::from_millis(300);

/// The last step of `add` and `reset`, which take `--up`.
pub fn or_only_set_up(job: &Job, up: bool) -> Result<Option<Runtime>> {
    if up { run(job, false).map(Some) } else { setup::unasked(job).map(|()| None) }
}

pub fn run(job: &Job, build: bool) -> Result<Runtime> {
    let lane = job.usable_lane()?;
    let profile = Profile::require(&lane)?;
    profile.require_script(Hook::Boot)?;
    if build {
        profile.require_script(Hook::Build)?;
    }
    trust::grant(&job.host, trust::repository_of(&lane), &profile.dir)?;
    down::stop_stack(job, Stop::Asked)?;
    let hooks = Hooks::prepare(job, lane, profile, true)?;
    last_error::clear(&hooks.dir);
    if hooks.lane.kind == Kind::Managed {
        hooks.profile.keys.lane_dirs.iter().try_for_each(|dir| files::create_dirs_inside(&hooks.lane.cwd, dir))?;
    }
    let hooks = setup::complete(job, hooks)?;
    if build {
        hooks.run(Hook::Build, &[])?;
    }
    hooks.run(Hook::Boot, &[])?;
    match hooks.profile.script(Hook::Health) {
        Some(_) => ask_health_hook(job, &hooks)?,
        None if hooks.lane.ports.is_empty() => await_probation(job, &hooks)?,
        None => await_ports(job, &hooks)?,
    }
    runtime::observe(&job.host, &job.requester, job.lane)
}

fn ask_health_hook(job: &Job, hooks: &Hooks) -> Result<()> {
    let done = Interrupt::new().to("make a pipe")?;
    let watch = || {
        hooks.stack.await_failure(&done, Duration::MAX).inspect(|died| died.iter().for_each(|_| job.interrupt.raise()))
    };
    let ask = || {
        let verdict = hooks.run_within(Hook::Health, &[], hooks.profile.keys.health_timeout);
        done.raise();
        verdict
    };
    let (failed, verdict) = parallel::both(watch, ask);
    // The hook cannot tell whose server answered it, and a stranger on the port is often why a service died.
    match (find_stranger(hooks)?, failed) {
        (Some(error), _) => Err(last_error::keep(&hooks.dir, None, error)),
        (None, Ok(Some(service))) => Err(last_error::keep(&hooks.dir, None, died(hooks, &service))),
        (None, _) => verdict,
    }
}

/// Whether a container's published port is the lane's own is left to the health hook.
fn find_stranger(hooks: &Hooks) -> Result<Option<Error>> {
    let numbers: Vec<u16> = hooks.lane.ports.values().copied().collect();
    let listeners = hooks.stack.listeners(&numbers).to("check the lane's ports")?;
    Ok(numbers.into_iter().zip(listeners).find_map(|(port, listener)| match listener {
        Listener::Stranger(Some(it)) if !ports::forwards_for_containers(&it) => {
            Some(taken(&hooks.lane, port, Some(&it)))
        }
        _ => None,
    }))
}

fn await_probation(job: &Job, hooks: &Hooks) -> Result<()> {
    let failed = hooks.stack.await_failure(&job.interrupt, PROBATION).to("read the lane's services")?;
    failed.map_or(Ok(()), |service| Err(last_error::keep(&hooks.dir, None, died(hooks, &service))))
}

fn await_ports(job: &Job, hooks: &Hooks) -> Result<()> {
    job.progress("waiting for the ports");
    let (lane, timeout) = (&hooks.lane, hooks.profile.keys.health_timeout);
    let numbers: Vec<u16> = lane.ports.values().copied().collect();
    let error = match hooks
        .stack
        .await_ports(&numbers, &|name| lane.ports.get(name).copied(), timeout, &job.interrupt, &|port| {
            compose::publishes(&job.host, &job.requester, lane, port)
        })
        .to("check the lane's ports")?
    {
        Readiness::Ready => return Ok(()),
        Readiness::Interrupted => {
            return Err(Error::new(Code::Interrupted, format!("`up` of {} was interrupted", label(lane))));
        }
        Readiness::ServiceDied(service) => died(hooks, &service),
        Readiness::Stranger { port, occupant } => taken(lane, port, occupant.as_ref()),
        Readiness::TimedOut { silent } => {
            let services = hooks.stack.services().unwrap_or_default();
            let is_silent = |name: &String| lane.ports.get(name).is_some_and(|port| silent.contains(port));
            let exited = services.iter().find(|it| !it.alive);
            let suspect = services.iter().find(|it| is_silent(&it.name)).or(exited).or(services.first());
            let suspect = suspect.map_or("boot", |it| &it.name);
            let silent: Vec<_> = silent.iter().map(|port| named(lane, *port)).collect();
            let cause = exited.map(|it| format!(", and its service {} has exited", it.name)).unwrap_or_default();
            unhealthy(
                lane,
                format!("nothing listens on {} after {} s{cause}", silent.join(", "), timeout.as_secs_f64()),
            )
            .hint(format!(
                "have the service listen on that variable, or raise HEALTH_TIMEOUT; its log is {}",
                hooks.dir.log(suspect).display()
            ))
            .details(logs::evidence(&hooks.dir, suspect))
        }
    };
    Err(last_error::keep(&hooks.dir, None, error))
}

fn died(hooks: &Hooks, Service { name, exit, .. }: &Service) -> Error {
    let how = exit.map_or("died".into(), |exit| format!("exited with {exit}"));
    unhealthy(&hooks.lane, format!("its service {name} {how}"))
        .hint(format!("its log is {}", hooks.dir.log(name).display()))
        .details(logs::evidence(&hooks.dir, name))
}

fn taken(lane: &Lane, port: u16, occupant: Option<&Occupant>) -> Error {
    let (port, occupant) = (named(lane, port), ports::describe(occupant));
    unhealthy(lane, format!("port {port} is held by {occupant}, which the lane did not start"))
        .hint(format!("run `ccamctl up {}` again, and the lane moves to a free port", lane.id))
}

fn named(lane: &Lane, port: u16) -> String {
    let name = lane.ports.iter().find(|(_, number)| **number == port).map_or("", |(name, _)| name);
    format!("{port} (${})", crate::profile::port_variable(name))
}

fn unhealthy(lane: &Lane, fact: String) -> Error {
    Error::new(Code::Unhealthy, format!("{} is not healthy: {fact}", label(lane)))
}
