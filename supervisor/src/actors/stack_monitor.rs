//! What is seen of one lane's stack, and the waits that keep subscribers up to date with it.
//!
//! No kernel announces that a port has opened or closed. So each reader looks for itself, and the daemon looks unasked
//! only when a process exits, and then for a little while.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use ccam_protocol::{Event, Hook, LaneId, StackState};
use tokio::sync::Notify;
use tokio::task::{JoinSet, spawn_blocking};

use crate::host::Host;
use crate::process::{Identity, Listening};
use crate::stack::health::{self, AtRest, PortCheck};

/// How soon to look again at a service that its keeper is about to restart.
const RESTART_CHECK: Duration = Duration::from_millis(100);
/// The pauses between looks at a port that a watcher may be about to open again, in milliseconds.
const PORT_CHECKS: [u64; 9] = [100, 200, 400, 800, 1500, 2000, 3000, 4000, 8000];

/// What the monitor's waits tell the actor that owns it.
pub enum News {
    ServicesChanged,
    Ports { ports: Arc<Ports>, state: StackState },
}

type Notifier = Arc<dyn Fn(News) + Send + Sync>;

pub struct Ports {
    check: PortCheck,
    /// Notified by a reader who saw what subscribers may not have heard.
    wake: Notify,
}

/// What the actor last announced, and the ports that may have outdated that.
#[derive(Clone, Default, kameo::Reply)]
pub struct StackStatus {
    pub state: StackState,
    /// Also while it is `starting`.
    pub is_installing: bool,
    /// The lane's recovery is waiting for git, so nothing is known of it yet.
    pub is_recovering: bool,
    ports: Option<Arc<Ports>>,
}

impl StackStatus {
    pub fn recovering() -> Self {
        Self { is_recovering: true, ..Self::default() }
    }

    /// For a reader that has looked at the ports in full.
    pub fn compare(&self, is_healthy: bool) {
        let Some(ports) = &self.ports else { return };
        if is_healthy != (self.state == StackState::Up) {
            ports.check.forget();
            ports.wake.notify_one();
        }
    }
}

/// The states as they are now. One list of the kernel's listeners serves every lane, and none is made for no stack.
pub async fn observe(seen: BTreeMap<LaneId, StackStatus>) -> BTreeMap<LaneId, StackState> {
    let numbers: Vec<u16> = seen.values().flat_map(|it| &it.ports).flat_map(|it| &it.check.numbers).copied().collect();
    let listening = Listening::now(&numbers).ok();
    let mut states = BTreeMap::new();
    for (id, StackStatus { state: announced, ports, .. }) in seen {
        let mut state = announced;
        if let (Some(ports), Some(listening)) = (ports, &listening) {
            let known = ports.check.recall(listening);
            state = if let Some(known) = known { known } else { judge(&ports).await.unwrap_or(announced) };
            if known != Some(StackState::Up) || announced != StackState::Up {
                ports.wake.notify_one();
            }
        }
        states.insert(id, state);
    }
    states
}

async fn judge(ports: &Arc<Ports>) -> Option<StackState> {
    let ports = ports.clone();
    spawn_blocking(move || ports.check.judge()).await.ok()?.ok()
}

pub struct StackMonitor {
    id: LaneId,
    host: Arc<Host>,
    notify: Notifier,
    status: StackStatus,
    watched: HashSet<Identity>,
    watchers: JoinSet<()>,
    /// At most one, which ends when this is replaced.
    port_watcher: JoinSet<()>,
}

impl StackMonitor {
    pub fn new(id: LaneId, host: Arc<Host>, notify: Notifier) -> Self {
        let (watchers, port_watcher) = Default::default();
        Self { id, host, notify, status: StackStatus::default(), watched: HashSet::new(), watchers, port_watcher }
    }

    pub fn status(&self) -> &StackStatus {
        &self.status
    }

    /// For while a verb runs that may close the ports itself.
    pub fn announced(&self) -> StackStatus {
        StackStatus { ports: None, ..self.status.clone() }
    }

    /// `starting` lasts for the whole of an `up`, and a hook that is run by hand leaves a running stack as it is.
    pub fn hook_began(&mut self, hook: Hook, is_by_hand: bool) {
        let (state, installs) = (self.status.state, Hook::SETUP.contains(&hook));
        if installs && state != StackState::Starting && (state.is_down() || !is_by_hand) {
            self.declare(StackState::Installing);
        }
        self.status.is_installing = installs;
    }

    /// Looks at the lane's services, and starts to watch any that are new.
    pub async fn look(&mut self) {
        let (host, id) = (self.host.clone(), self.id);
        let read = move || host.record(id).map(|record| health::at_rest(&host, &record.lane));
        if let Ok(Ok(stack)) = spawn_blocking(read).await {
            self.take_in(stack, false);
        }
    }

    /// An `up` that `was_cut_short` leaves no error, and has not shown that the stack is well either.
    pub fn take_in(&mut self, AtRest { state, services, ports }: AtRest, was_cut_short: bool) {
        while self.watchers.try_join_next().is_some() {}
        for service in &services {
            let Some(identity) = &service.identity else { continue };
            if service.alive && self.watched.insert(identity.clone()) {
                let process = identity.clone();
                self.look_again_after(async move { process.exited().await });
            } else if !service.alive && self.watched.remove(identity) {
                let exit_status = service.exit.map(|exit| exit.status());
                self.host.events.publish(Event::ServiceExit {
                    lane: self.id,
                    service: service.name.clone(),
                    exit_status,
                });
            }
        }
        self.watched.retain(|watched| services.iter().any(|service| service.identity.as_ref() == Some(watched)));
        if services.iter().any(|service| service.restarting) {
            self.look_again_after(tokio::time::sleep(RESTART_CHECK));
        }
        // Until the ports have been looked at, what they last showed is a better guess than the processes.
        self.declare(match (&ports, &self.status.ports) {
            (Some(_), Some(_)) => self.status.state,
            (Some(_), None) if was_cut_short => StackState::Unhealthy,
            _ => state,
        });
        if let Some(check) = ports {
            let ports = Arc::new(Ports { check, wake: Notify::new() });
            self.status.ports = Some(ports.clone());
            self.port_watcher.spawn(watch_ports(ports, self.watched.clone(), self.host.clone(), self.notify.clone()));
        }
    }

    fn look_again_after(&mut self, event: impl Future<Output = ()> + Send + 'static) {
        let notify = self.notify.clone();
        self.watchers.spawn(async move {
            event.await;
            notify(News::ServicesChanged);
        });
    }

    /// The state is this, whatever the ports show, until the next look.
    pub fn declare(&mut self, state: StackState) {
        (self.status.ports, self.status.is_installing, self.port_watcher) = (None, false, JoinSet::new());
        self.announce(state);
    }

    pub async fn hear(&mut self, news: News) {
        match news {
            News::ServicesChanged => self.look().await,
            News::Ports { ports, state } if self.status.ports.as_ref().is_some_and(|it| Arc::ptr_eq(it, &ports)) => {
                self.announce(state)
            }
            News::Ports { .. } => {}
        }
    }

    fn announce(&mut self, stack: StackState) {
        if std::mem::replace(&mut self.status.state, stack) != stack {
            self.host.events.publish(Event::LaneStack { lane: self.id, stack });
        }
    }
}

/// The exits of `services` are watched already.
async fn watch_ports(ports: Arc<Ports>, services: HashSet<Identity>, host: Arc<Host>, notify: Notifier) {
    let (mut pauses, mut has_lost_holder) = (PORT_CHECKS.iter(), false);
    loop {
        let state = judge(&ports).await;
        if let Some(state) = state {
            notify(News::Ports { ports: ports.clone(), state });
        }
        let mut exits = JoinSet::new();
        for holder in ports.check.holders().into_iter().filter(|holder| !services.contains(holder)) {
            exits.spawn(async move { holder.exited().await });
        }
        // A process's other threads may hold its socket for a moment after its exit.
        let may_change = std::mem::take(&mut has_lost_holder) || state != Some(StackState::Up);
        let pause =
            pauses.next().filter(|_| may_change && host.events.has_subscribers()).copied().map(Duration::from_millis);
        tokio::select! {
            () = tokio::time::sleep(pause.unwrap_or_default()), if pause.is_some() => continue,
            () = ports.wake.notified() => {}
            Some(_) = exits.join_next() => has_lost_holder = true,
        }
        pauses = PORT_CHECKS.iter();
    }
}
