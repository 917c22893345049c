//! What is alive and what is listening, observed now.

use ccam_protocol::{Code, Hook, Lane, LaneId, Owner, PortReport, Runtime, ServiceReport, StackState};

use super::compose;
use crate::failure::{Context, Result};
use crate::host::Host;
use crate::last_error;
use crate::process::{Listener, Service};
use crate::profile::Profile;
use crate::requester::Requester;

pub fn observe(host: &Host, requester: &Requester, id: LaneId) -> Result<Runtime> {
    let lane = host.lane(id)?;
    let mut runtime = Runtime {
        lane: id,
        slug: lane.slug.clone(),
        available: Profile::locate(&lane).is_some(),
        healthy: false,
        services: Vec::new(),
        ports: Vec::new(),
        last_error: None,
        notices: Vec::new(),
    };
    let Some(dir) = host.slot_dir(&lane) else { return Ok(runtime) };
    let stack = host.stack_in(&dir, id);
    let report = |service: Service| ServiceReport {
        log: dir.log(&service.name),
        exit_status: service.exit.map(|exit| exit.status()),
        name: service.name,
        pid: service.pid,
        alive: service.alive,
        restarts: service.restarts,
    };
    runtime.services = stack.services().to("read the lane's services")?.into_iter().map(report).collect();

    let listeners = stack.listeners(&Vec::from_iter(lane.ports.values().copied())).to("list listeners")?;
    runtime.ports = lane
        .ports
        .iter()
        .zip(listeners)
        .map(|((name, port), it)| port_report(&lane, name.clone(), *port, it))
        .collect();
    for port in runtime.ports.iter_mut().filter(|it| it.owner == Some(Owner::Stranger)) {
        if compose::publishes(host, requester, &lane, port.port) {
            port.owner = Some(Owner::Lane);
        }
    }
    runtime.last_error = last_error::read(&dir);
    runtime.healthy = stack.was_booted()
        && runtime.services.iter().all(|service| service.alive)
        && runtime.ports.iter().all(|port| port.owner == Some(Owner::Lane));
    Ok(runtime)
}

fn port_report(lane: &Lane, name: String, port: u16, listener: Listener) -> PortReport {
    let (owner, occupant) = match listener {
        Listener::None => (None, None),
        Listener::Own(occupant) => (Some(Owner::Lane), Some(occupant)),
        Listener::Stranger(occupant) => (Some(Owner::Stranger), occupant),
    };
    let (pid, process) = occupant.map(|occupant| (occupant.pid, occupant.name)).unzip();
    PortReport { name, port, url: lane.url(port), listening: owner.is_some(), owner, pid, process }
}

/// The stack in one word, when no operation is changing it, and the services behind that word.
pub fn at_rest(host: &Host, lane: &Lane) -> (StackState, Vec<Service>) {
    let Some(dir) = host.slot_dir(lane) else { return Default::default() };
    let stack = host.stack_in(&dir, lane.id);
    let services = stack.services().unwrap_or_default();
    let up_failed =
        || last_error::read(&dir).is_some_and(|it| it.code == Code::Unhealthy || it.hook == Some(Hook::Boot));
    // Services that all went without a word went with the machine.
    let rebooted = !services.is_empty() && services.iter().all(|service| !service.alive && service.exit.is_none());
    let state = if rebooted || services.is_empty() && !stack.was_booted() {
        StackState::Down
    } else if services.iter().any(|service| !service.alive) || up_failed() {
        StackState::Unhealthy
    } else {
        StackState::Up
    };
    (state, services)
}
