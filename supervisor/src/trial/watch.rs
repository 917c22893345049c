//! Looks at a lane's processes again and again while a step runs. What lasts less than one interval may be missed.

use std::collections::BTreeSet;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use ccam_state::Engine;

use super::sheet::Seen;
use crate::databases::LaneData;
use crate::environment::{self, Held};
use crate::failure::{Context, Result};
use crate::job::Job;
use crate::parallel;
use crate::process::Connection;

const INTERVAL: Duration = Duration::from_millis(25);

/// Tools connect to these to ask about the server, or to make a database.
const LOBBIES: [&str; 4] = ["postgres", "template1", "mysql", "information_schema"];

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    SettingUp,
    Running,
}

pub fn during<T>(job: &Job, phase: Phase, seen: &mut Seen, step: impl FnOnce() -> T) -> T {
    let (running, ended) = mpsc::channel::<()>();
    let watch = move || {
        let mut data = job.data();
        loop {
            let is_last_look = ended.recv_timeout(INTERVAL) != Err(RecvTimeoutError::Timeout);
            if let Err(failure) = look(job, &mut data, phase, seen) {
                tracing::debug!("{failure}");
            }
            if is_last_look {
                break;
            }
        }
    };
    let work = || {
        let _running = running;
        step()
    };
    parallel::both(watch, work).1
}

fn look(job: &Job, data: &mut LaneData, phase: Phase, seen: &mut Seen) -> Result<()> {
    let record = job.record()?;
    let Some(stack) = job.host.stack(&record.lane) else { return Ok(()) };
    let usage = stack.usage().to("look at the lane's processes")?;
    seen.listening.extend(usage.listening);
    seen.paths.extend(usage.paths);
    let held = if usage.connections.is_empty() { Vec::new() } else { environment::held_by(&job.host, &record)? };
    let server_at = |port: u16| held.iter().find(|it| it.address.effective_port() == Some(port));
    let ports: BTreeSet<u16> = usage.connections.iter().map(|connection| connection.to).collect();
    let others = ports.iter().filter(|port| server_at(**port).is_none());
    seen.reached.extend(others.clone());
    if phase == Phase::Running {
        seen.reached_by_app.extend(others);
        seen.written.extend(usage.written);
    }
    for (port, server) in ports.iter().filter_map(|port| Some((*port, server_at(*port)?))) {
        let clients: Vec<u16> =
            usage.connections.iter().filter_map(|Connection { from, to, .. }| (*to == port).then_some(*from)).collect();
        for name in data.used_from(server, &clients)?.into_iter().filter(|name| !is_own(name, server, &held)) {
            seen.other_databases.insert((name, format!("{} at {}", server.address.engine, server.address.server())));
        }
    }
    Ok(())
}

/// A test runner adds to the name of the lane's database, as in `test_NAME` or `NAME-2`.
fn is_own(name: &str, server: &Held, held: &[Held]) -> bool {
    let mut here = held.iter().filter(|it| it.address.is_on_server_of(&server.address));
    if server.address.engine == Engine::Redis {
        return here.any(|it| it.address.name == name);
    }
    let is_the_users = here.clone().any(|it| it.role.original().is_some_and(|original| original.name == name));
    here.any(|it| name.contains(&it.address.name)) || LOBBIES.contains(&name) && !is_the_users
}
