//! The last step of `up`: waiting for a booted stack to be healthy, and saying why it is not.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use ccam_protocol::{Advice, Code, Error, Event, Hook, LogLine, Verb, advice};
use ccam_state::StoredLane;

use super::follow::Follower;
use super::{compose, ports};
use crate::failure::{Context, Result};
use crate::host::{SlotDir, label};
use crate::job::{Job, Step};
use crate::lane::hooks::Hooks;
use crate::lane::{last_error, log_tail};
use crate::parallel;
use crate::process::{self, Interrupt, Listener, Occupant, Readiness, Service};

/// With no port and no health hook, staying alive this long is the only sign that a service started.
const PROBATION: Duration = Duration::from_millis(300);
/// A wait that outlasts this is explained to the caller, and gives way to a new `up`.
const QUIET: Duration = Duration::from_secs(2);
/// How often the explanation is brought up to date.
const ROUND: Duration = Duration::from_millis(500);
/// How much of what a service has logged by then is shown.
const BACKLOG: usize = 40;

pub fn wait(job: &Job, hooks: &Hooks) -> Result<()> {
    match hooks.profile.script(Hook::Health) {
        Some(_) => ask_health_hook(job, hooks),
        None if hooks.lane.ports.is_empty() => await_probation(job, hooks),
        None => await_ports(job, hooks),
    }
}

fn ask_health_hook(job: &Job, hooks: &Hooks) -> Result<()> {
    let done = Interrupt::new().to("make a pipe")?;
    let watch = || {
        if matches!(hooks.stack.await_failure(&done, QUIET), Ok(None)) && !done.is_raised() {
            (job.report)(Step::Stalled);
        }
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
        Listener::Stranger(Some(it)) if !process::forwards_for_containers(&it) => {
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
    let (lane, timeout, started) = (&hooks.lane, hooks.profile.keys.health_timeout, Instant::now());
    let mut awaited: Vec<u16> = lane.ports.values().copied().collect();
    let (mut commentary, mut patience) = (Commentary::default(), QUIET);
    let port_of = |name: &str| lane.ports.get(name).copied();
    let vouch = |port| compose::publishes(&job.host, &job.requester, lane, port);
    let error = loop {
        let limit = patience.min(timeout.saturating_sub(started.elapsed()));
        let readiness = hooks.stack.await_ports(&awaited, &port_of, limit, &job.interrupt, &vouch);
        let readiness = readiness.to("check the lane's ports")?;
        commentary.relay_logs(job);
        match readiness {
            Readiness::Ready => return Ok(()),
            Readiness::Interrupted => {
                return Err(Error::new(Code::Interrupted, format!("`up` of {} was interrupted", label(lane))));
            }
            Readiness::ServiceDied(service) => break died(hooks, &service),
            Readiness::Stranger { port, occupant } => break taken(lane, port, occupant.as_ref()),
            Readiness::TimedOut { silent } if started.elapsed() >= timeout => break timed_out(hooks, &silent),
            Readiness::TimedOut { silent } => {
                (job.report)(Step::Stalled);
                commentary.explain(job, hooks, &silent);
                (awaited, patience) = (silent, ROUND);
            }
        }
    };
    Err(last_error::keep(&hooks.dir, None, error))
}

/// What the caller is told during a long wait. A watcher outlives the app that it runs, so only a log shows the crash.
#[derive(Default)]
struct Commentary {
    said: String,
    followers: BTreeMap<String, Follower>,
}

impl Commentary {
    fn explain(&mut self, job: &Job, hooks: &Hooks, silent: &[u16]) {
        let elsewhere = other_ports(hooks).map(|ports| format!("; the lane listens on {ports}")).unwrap_or_default();
        let message = format!("waiting for {}{elsewhere}", all_named(&hooks.lane, silent));
        if message != self.said {
            job.progress(&message);
            job.requester.tell(Event::Note { lane: job.lane, message: message.clone() });
            self.said = message;
        }
        for name in suspects(&hooks.lane, &hooks.stack.services().unwrap_or_default(), silent) {
            self.followers.entry(name.clone()).or_insert_with(|| {
                let dir = SlotDir::of(&job.host.root, hooks.lane.slot.unwrap_or_default());
                let (follower, logs) = Follower::start(dir, vec![name.clone()], Some(name), BACKLOG);
                relay(job, logs.lines);
                follower
            });
        }
    }

    fn relay_logs(&mut self, job: &Job) {
        self.followers.values_mut().for_each(|follower| relay(job, follower.advance().0));
    }
}

/// To the caller alone: other subscribers follow the logs that they want.
fn relay(job: &Job, lines: Vec<LogLine>) {
    for LogLine { service, line } in lines {
        job.requester.tell(Event::Log { lane: job.lane, service, line });
    }
}

/// The services that are named after a silent port, else all that are not named after an open one; the dead first.
fn suspects(lane: &StoredLane, services: &[Service], silent: &[u16]) -> Vec<String> {
    let is_silent = |service: &Service| lane.ports.get(&service.name).map(|port| silent.contains(port));
    let wanted = services.iter().any(|it| is_silent(it) == Some(true)).then_some(true);
    let mut suspects: Vec<_> = services.iter().filter(|it| is_silent(it) == wanted).collect();
    if suspects.is_empty() {
        suspects.extend(services);
    }
    suspects.sort_by_key(|service| service.alive);
    suspects.into_iter().map(|service| service.name.clone()).collect()
}

/// No proof of a mistake: a debugger or a reloader may open a port of its own before the app opens the lane's.
fn other_ports(hooks: &Hooks) -> Option<String> {
    let others = hooks.stack.other_ports(&Vec::from_iter(hooks.lane.ports.values().copied())).ok()?;
    (!others.is_empty()).then(|| others.keys().map(u16::to_string).collect::<Vec<_>>().join(", "))
}

fn timed_out(hooks: &Hooks, silent: &[u16]) -> Error {
    let (lane, services) = (&hooks.lane, hooks.stack.services().unwrap_or_default());
    let suspect = suspects(lane, &services, silent).into_iter().next().unwrap_or_else(|| Hook::Boot.to_string());
    let (cause, way_out) = match (services.iter().find(|it| !it.alive), other_ports(hooks)) {
        (Some(exited), _) => (format!(", and its service {} has exited", exited.name), "fix what made it exit".into()),
        (None, Some(ports)) => {
            (format!(", but the lane listens on {ports}"), "fix any crash that the log shows".into())
        }
        (None, None) => {
            let installer = if hooks.profile.script(Hook::Install).is_some() { Hook::Install } else { Hook::Bootstrap };
            (
                String::new(),
                advice!["fix any crash that the log shows (", Verb::Hook.with(installer), " installs again)"],
            )
        }
    };
    let (silent, seconds) = (all_named(lane, silent), hooks.profile.keys.health_timeout.as_secs_f64());
    unhealthy(lane, format!("nothing listens on {silent} after {seconds} s{cause}"))
        .hint(advice![
            way_out,
            ", have the service listen on that variable, or raise HEALTH_TIMEOUT; its log is ",
            Advice::log(hooks.dir.log(&suspect))
        ])
        .details(log_tail::evidence(&hooks.dir, &suspect))
}

fn died(hooks: &Hooks, Service { name, exit, .. }: &Service) -> Error {
    let how = exit.map_or("died".into(), |exit| format!("exited with {exit}"));
    unhealthy(&hooks.lane, format!("its service {name} {how}"))
        .hint(advice!["its log is ", Advice::log(hooks.dir.log(name))])
        .details(log_tail::evidence(&hooks.dir, name))
}

fn taken(lane: &StoredLane, port: u16, occupant: Option<&Occupant>) -> Error {
    let (port, occupant) = (named(lane, port), ports::describe(occupant));
    unhealthy(lane, format!("port {port} is held by {occupant}, which the lane did not start")).hint(advice![
        "run ",
        Verb::Up.of(lane.id),
        " again, and the lane moves to a free port"
    ])
}

fn named(lane: &StoredLane, port: u16) -> String {
    let name = lane.ports.iter().find(|(_, number)| **number == port).map_or("", |(name, _)| name);
    format!("{port} (${})", crate::profile::port_variable(name))
}

fn all_named(lane: &StoredLane, ports: &[u16]) -> String {
    ports.iter().map(|port| named(lane, *port)).collect::<Vec<_>>().join(", ")
}

fn unhealthy(lane: &StoredLane, fact: String) -> Error {
    Error::new(Code::Unhealthy, format!("{} is not healthy: {fact}", label(lane)))
}
