//! A lane's stack as it was observed.

use ccam_protocol::{Owner, PortReport, Runtime, ServiceReport, StackState, Timestamp, UndeclaredPort};

use super::table::{Fit, Table};
use super::{Line, Tone, lane, message, units};

pub fn urls(runtime: &Runtime) -> impl Iterator<Item = Line> {
    runtime.ports.iter().map(|port| Line::url(&port.url))
}

pub fn report(runtime: &Runtime, width: Option<usize>, now: Timestamp) -> Vec<Line> {
    let services = Table::new(&runtime.services)
        .column("SERVICE", Fit::Essential, |service| service.name.as_str())
        .column("PID", Fit::Essential, |service| service.pid.to_string())
        .column("STATE", Fit::Essential, service_state)
        .column("RESTARTS", Fit::Optional, |service| {
            if service.restarts > 0 { service.restarts.to_string() } else { String::new() }
        })
        .column("LOG", Fit::Optional, |service| service.log.as_path());
    let ports = Table::new(&runtime.ports)
        .column("PORT", Fit::Essential, |port| port.name.as_str())
        .column("URL", Fit::Essential, |port| Line::url(&port.url))
        .column("STATE", Fit::Essential, port_state)
        .column("PROCESS", Fit::Filler, listener);
    let last_error = runtime.last_error.iter().flat_map(|error| {
        let label = format!("last error, {}", units::relative(error.at, now));
        let log = error.log.iter().map(|log| Line::toned(Tone::Dim, format!("  log: {}", log.display())));
        message::labelled(Tone::Bad, &label, &error.message).into_iter().chain(log)
    });
    let undeclared = runtime.undeclared_ports.iter().flat_map(|UndeclaredPort { port, pid, process }| {
        message::warning(&format!("{process} (pid {pid}) also listens on {port}, which the profile does not declare"))
    });
    let mut sections = vec![
        vec![headline(runtime)],
        services.lines(width),
        ports.lines(width),
        undeclared.collect(),
        last_error.collect(),
    ];
    sections.retain(|section| !section.is_empty());
    sections.join(&Line::default())
}

fn headline(runtime: &Runtime) -> Line {
    let subject = lane::did("The stack of", runtime.lane, &runtime.slug).plain(" is ");
    let has_listener = runtime.ports.iter().any(|port| port.owner == Some(Owner::Lane));
    match runtime {
        Runtime { healthy: true, .. } => subject.with(Tone::Good, "healthy"),
        _ if has_listener || !runtime.services.is_empty() => subject.then(lane::stack(StackState::Unhealthy)),
        Runtime { available: false, .. } => subject.plain("not defined: there is no profile in .ccam/profile"),
        _ => subject.then(lane::stack(StackState::Down)),
    }
}

pub fn service_state(service: &ServiceReport) -> Line {
    if service.alive { Line::toned(Tone::Good, "alive") } else { exited(service.exit_status) }
}

pub(super) fn exited(status: Option<i32>) -> Line {
    Line::toned(Tone::Bad, status.map_or("exited".into(), |status| format!("exited with {status}")))
}

pub fn port_state(port: &PortReport) -> Line {
    match (port.listening, port.owner) {
        (false, _) => Line::toned(Tone::Dim, "not listening"),
        (true, Some(Owner::Stranger)) => Line::toned(Tone::Bad, "held by a stranger"),
        (true, _) => Line::toned(Tone::Good, "listening"),
    }
}

fn listener(port: &PortReport) -> Line {
    let pid = port.pid.map(|pid| format!("pid {pid}"));
    Line::join([port.process.clone(), pid].into_iter().flatten().map(Line::from), ", ")
}
