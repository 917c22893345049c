//! Waiting for a booted stack to open its ports, and giving up as soon as it cannot.

use std::io;
use std::time::{Duration, Instant};

use super::record::{self, Kind, Record};
use super::{Interrupt, Listener, Occupant, Service, Stack, pipe};

/// No kernel announces a new listener, so we look: at a fiftieth of the time waited so far, within these bounds.
const SHORTEST_PAUSE: Duration = Duration::from_micros(250);
const LONGEST_PAUSE: Duration = Duration::from_millis(5);

#[derive(Debug)]
pub enum Readiness {
    Ready,
    ServiceDied(Service),
    Stranger { port: u16, occupant: Option<Occupant> },
    TimedOut { silent: Vec<u16> },
    Interrupted,
}

impl Stack {
    /// Waits until a service has failed for good, `done` is raised, or `limit` has passed.
    pub fn await_failure(&self, done: &Interrupt, limit: Duration) -> io::Result<Option<Service>> {
        let started = Instant::now();
        loop {
            let is_last_look = done.is_raised() || started.elapsed() >= limit;
            let failed = self.services()?.into_iter().find(|it| it.identity.is_some() && it.has_failed());
            if failed.is_some() || is_last_look {
                return Ok(failed);
            }
            pipe::await_readable([Some(done.fd())], Some(LONGEST_PAUSE))?;
        }
    }

    /// Waits until every port has the lane's own listener, or a stranger's that `vouch` accepts.
    ///
    /// A service that failed ends the wait, and so does one that exited cleanly leaving nothing to open the ports, or
    /// nothing to open the one that `port_of` gives for its name.
    pub fn await_ports(
        &self,
        ports: &[u16],
        port_of: &dyn Fn(&str) -> Option<u16>,
        timeout: Duration,
        interrupt: &Interrupt,
        vouch: &dyn Fn(u16) -> bool,
    ) -> io::Result<Readiness> {
        let started = Instant::now();
        let mut silent = ports.to_vec();
        loop {
            if interrupt.is_raised() {
                return Ok(Readiness::Interrupted);
            }
            // Deaths are read before ports and judged after them: a stranger on the port is often the cause.
            let records = record::all(&self.run_dir)?;
            let services = records.iter().filter(|record| record.kind == Kind::Service);
            let mut dead: Vec<Service> =
                services.map(|it| self.observe(it.clone())).filter(|it| !it.alive && !it.restarting).collect();
            let deserted = !dead.is_empty() && !records.iter().filter(|it| it.is_of_boot()).any(Record::is_active);

            for (listener, port) in self.listeners(&silent)?.into_iter().zip(std::mem::take(&mut silent)) {
                match listener {
                    Listener::None => silent.push(port),
                    Listener::Stranger(occupant) if !vouch(port) => return Ok(Readiness::Stranger { port, occupant }),
                    Listener::Own(_) | Listener::Stranger(_) => {}
                }
            }
            if let Some(failed) = dead.iter().position(Service::has_failed) {
                return Ok(Readiness::ServiceDied(dead.swap_remove(failed)));
            }
            if silent.is_empty() {
                return Ok(Readiness::Ready);
            }
            let left_its_port = |service: &Service| {
                port_of(&service.name).is_some_and(|port| silent.contains(&port))
                    && records.iter().any(|record| record.name == service.name && record.released)
            };
            if let Some(place) = dead.iter().position(left_its_port) {
                return Ok(Readiness::ServiceDied(dead.swap_remove(place)));
            }
            if deserted {
                return Ok(Readiness::ServiceDied(dead.swap_remove(0)));
            }
            let waited = started.elapsed();
            if waited >= timeout {
                return Ok(Readiness::TimedOut { silent });
            }
            pipe::await_readable([Some(interrupt.fd())], Some((waited / 50).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)))?;
        }
    }
}
