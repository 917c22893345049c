//! The one queue for test runs, over all lanes. They start in the order in which they were asked for.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::process::Interrupt;

/// How soon a wait notices a `down`.
const LOOK_AGAIN: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct TestQueue(Arc<Shared>);

#[derive(Default)]
struct Shared {
    places: Mutex<BTreeMap<u64, State>>,
    changed: Condvar,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    InLine,
    /// Its lane is busy with another verb, which may itself be waiting for a test run. So those behind it may pass.
    Aside,
    Running,
}

/// A place in the queue, and then the right to run. Dropping it gives that up.
pub struct Place(Arc<Shared>, u64);

impl TestQueue {
    pub fn join(&self) -> Place {
        let mut places = self.0.places.lock();
        let number = places.last_key_value().map_or(0, |(last, _)| last + 1);
        places.insert(number, State::InLine);
        Place(self.0.clone(), number)
    }
}

impl Place {
    pub fn step_aside(&self) {
        self.0.places.lock().insert(self.1, State::Aside);
        self.0.changed.notify_all();
    }

    /// False if it was interrupted. `on_wait` is told how many runs come first, whenever that changes.
    pub fn wait(&self, most_at_once: usize, interrupt: &Interrupt, on_wait: impl Fn(usize)) -> bool {
        let mut told = None;
        while !interrupt.is_raised() {
            let mut places = self.0.places.lock();
            let comes_first = |(number, state): &(&u64, &State)| match state {
                State::Running => true,
                State::InLine => **number < self.1,
                State::Aside => false,
            };
            let ahead = places.iter().filter(comes_first).count();
            places.insert(self.1, if ahead < most_at_once { State::Running } else { State::InLine });
            if ahead < most_at_once {
                return true;
            } else if told.replace(ahead) == Some(ahead) {
                self.0.changed.wait_for(&mut places, LOOK_AGAIN);
            } else {
                drop(places);
                on_wait(ahead);
            }
        }
        false
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.0.places.lock().remove(&self.1);
        self.0.changed.notify_all();
    }
}
