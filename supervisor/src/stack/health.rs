//! A stack in one word, when no operation is changing it.

use ccam_protocol::{Code, Hook, LastError, StackState};
use ccam_state::StoredLane;
use parking_lot::Mutex;

use crate::host::{Host, SlotDir};
use crate::lane::last_error;
use crate::process::{self, Identity, Listener, Listening, Occupant, Service, Stack};

#[derive(Default)]
pub struct AtRest {
    /// As far as processes and the last error tell.
    pub state: StackState,
    pub services: Vec<Service>,
    /// Present if the ports have the last word.
    pub ports: Option<PortCheck>,
}

pub fn at_rest(host: &Host, lane: &StoredLane) -> AtRest {
    let Some(dir) = host.slot_dir(lane) else { return AtRest::default() };
    let stack = host.stack_in(&dir, lane.id);
    let (services, error) = (stack.services().unwrap_or_default(), last_error::read(&dir));
    let failed_hook = error.as_ref().and_then(|error| error.hook);
    // Services that all went without a word went with the machine.
    let rebooted = !services.is_empty() && services.iter().all(|service| !service.alive && service.exit.is_none());
    let (state, ports) = if rebooted || services.is_empty() && !stack.was_booted() {
        let is_unfinished = failed_hook.is_some_and(|hook| Hook::SETUP.contains(&hook));
        (if is_unfinished { StackState::Failed } else { StackState::Down }, None)
    } else if !are_alive(&services) || matches!(failed_hook, Some(Hook::Boot | Hook::Health)) {
        (StackState::Unhealthy, None)
    } else {
        let numbers = lane.ports.values().copied().collect();
        let state =
            if error.as_ref().is_some_and(is_from_waiting_for_health) { StackState::Unhealthy } else { StackState::Up };
        (state, Some(PortCheck { numbers, dir, stack, latest: Mutex::default() }))
    };
    AtRest { state, services, ports }
}

/// Half of what makes a stack healthy.
pub fn are_alive(services: &[Service]) -> bool {
    services.iter().all(|service| service.alive)
}

/// The other half, for each port. `is_published` says whether a stranger there only forwards to the lane's container.
pub fn is_served(listener: &Listener, is_published: impl FnOnce(&Option<Occupant>) -> bool) -> bool {
    match listener {
        Listener::None => false,
        Listener::Own(_) => true,
        Listener::Stranger(occupant) => is_published(occupant),
    }
}

/// `up` gave up on services or ports, which is out of date once they are seen to be well. No look outdates a hook's.
pub fn is_from_waiting_for_health(error: &LastError) -> bool {
    error.code == Code::Unhealthy && error.hook.is_none()
}

/// Whether a stack whose services are all alive serves its ports.
///
/// Which sockets listen is cheap to see, and is seen each time. Whose they are is not, but stays true of a socket.
pub struct PortCheck {
    pub numbers: Vec<u16>,
    dir: SlotDir,
    stack: Stack,
    latest: Mutex<Option<Verdict>>,
}

struct Verdict {
    sockets: Listening,
    state: StackState,
    holders: Vec<Identity>,
}

impl PortCheck {
    /// The latest verdict, if it was on these very sockets.
    pub fn recall(&self, listening: &Listening) -> Option<StackState> {
        self.latest.lock().as_ref().filter(|it| it.sockets == listening.on(&self.numbers)).map(|it| it.state)
    }

    pub fn forget(&self) {
        *self.latest.lock() = None;
    }

    /// The processes whose exit would close a port.
    pub fn holders(&self) -> Vec<Identity> {
        self.latest.lock().iter().flat_map(|it| &it.holders).filter(|it| it.is_alive()).cloned().collect()
    }

    /// Blocks, since it may read every process's descriptors.
    pub fn judge(&self) -> std::io::Result<StackState> {
        let sockets = Listening::now(&self.numbers)?;
        if let Some(state) = self.recall(&sockets) {
            return Ok(state);
        }
        let listeners = self.stack.listeners(&self.numbers)?;
        let was_refused = last_error::read(&self.dir).as_ref().is_some_and(is_from_waiting_for_health);
        // Docker is not asked, so what may be a container's port passes, unless `up` found otherwise.
        let may_be_published = |occupant: &Option<Occupant>| {
            !was_refused && occupant.as_ref().is_none_or(process::forwards_for_containers)
        };
        let serves = |listener: &Listener| is_served(listener, may_be_published);
        let state = if listeners.iter().all(serves) { StackState::Up } else { StackState::Unhealthy };
        if state == StackState::Up && was_refused {
            last_error::clear(&self.dir);
        }
        let holder = |it: &Listener| if let Listener::Own(own) = it { Identity::of(own.pid) } else { None };
        *self.latest.lock() = Some(Verdict { sockets, state, holders: listeners.iter().filter_map(holder).collect() });
        Ok(state)
    }
}
