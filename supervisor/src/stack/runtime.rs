//! What is alive and what is listening, observed now.

use ccam_protocol::{Lane, LaneId, Owner, PortReport, Runtime, ServiceReport, UndeclaredPort};

use super::{compose, health};
use crate::failure::{Context, Result};
use crate::host::{Host, view};
use crate::lane::last_error;
use crate::process::{FIRST_PICKED_PORT, Listener, Look, Service};
use crate::profile::Profile;
use crate::requester::Requester;

pub fn observe(host: &Host, requester: &Requester, id: LaneId) -> Result<Runtime> {
    let lane = host.lane(id)?;
    let shown = view(lane.clone(), None);
    let mut runtime = Runtime {
        lane: id,
        slug: lane.slug.clone(),
        available: Profile::locate(&lane).is_some(),
        healthy: false,
        services: Vec::new(),
        ports: Vec::new(),
        undeclared_ports: Vec::new(),
        last_error: None,
        notices: Vec::new(),
    };
    let Some(dir) = host.slot_dir(&lane) else { return Ok(runtime) };
    let numbers = Vec::from_iter(lane.ports.values().copied());
    let Look { services, listeners, other_ports, was_booted } =
        host.stack_in(&dir, id).look(&numbers).to("look at the lane's stack")?;
    let fixed = other_ports.into_iter().filter(|(port, _)| *port < FIRST_PICKED_PORT);
    runtime.undeclared_ports = fixed.map(|(port, it)| UndeclaredPort { port, pid: it.pid, process: it.name }).collect();
    let report = |service: Service| ServiceReport {
        log: dir.log(&service.name),
        exit_status: service.exit.map(|exit| exit.status()),
        name: service.name,
        pid: service.pid,
        alive: service.alive,
        restarts: service.restarts,
    };
    let are_alive = health::are_alive(&services);
    runtime.services = services.into_iter().map(report).collect();
    for ((name, &port), listener) in lane.ports.iter().zip(listeners) {
        let is_served = health::is_served(&listener, |_| compose::publishes(host, requester, &lane, port));
        runtime.ports.push(port_report(&shown, name.clone(), port, listener, is_served));
    }
    runtime.healthy = was_booted && are_alive && runtime.ports.iter().all(|port| port.owner == Some(Owner::Lane));
    runtime.last_error = last_error::read(&dir);
    if runtime.healthy && runtime.last_error.take_if(|it| health::is_from_waiting_for_health(it)).is_some() {
        last_error::clear(&dir);
    }
    Ok(runtime)
}

fn port_report(lane: &Lane, name: String, port: u16, listener: Listener, is_served: bool) -> PortReport {
    let (owner, occupant) = match listener {
        Listener::None => (None, None),
        Listener::Own(occupant) => (Some(Owner::Lane), Some(occupant)),
        Listener::Stranger(occupant) => (Some(if is_served { Owner::Lane } else { Owner::Stranger }), occupant),
    };
    let (pid, process) = occupant.map(|occupant| (occupant.pid, occupant.name)).unzip();
    PortReport { name, port, url: lane.url(port), listening: owner.is_some(), owner, pid, process }
}
