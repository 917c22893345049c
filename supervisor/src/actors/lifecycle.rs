//! A lane's lifecycle, as a state machine with no I/O.
//!
//! | Phase | A verb arrives | The running verb finishes |
//! |---|---|---|
//! | `Idle` | it starts: `Busy` | |
//! | `Busy` | it queues; `down` and `forget` also interrupt the running hook and cancel queued `up`s and `hook`s | the next starts, else `Idle`; `Gone` if the lane is no more |
//! | `Gone` | it is refused | |

use std::collections::VecDeque;

use ccam_protocol::StackState;

use crate::verbs::Verb;

/// `down` and `forget` may go one beyond it, so that a full queue cannot keep them out.
pub const MAX_QUEUE: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Phase {
    Idle,
    Busy(Verb),
    Gone,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    Gone,
    QueueFull,
    /// A `down` came after it, and would only have stopped it again.
    Cancelled,
    /// It comes from the running hook, which would wait for it for ever.
    Reentrant(Verb),
}

/// What the actor must do. `T` is the order that carries a verb.
#[derive(Debug, PartialEq)]
pub enum Effect<T> {
    Start(T),
    Refuse(T, Refusal),
    Interrupt,
    /// For a `stop` hook, which two `down`s that merely coincide must not keep from running.
    InterruptSoon,
    Retire,
}

pub struct Lifecycle<T> {
    phase: Phase,
    queue: VecDeque<(Verb, T)>,
}

impl<T> Lifecycle<T> {
    pub fn new() -> Self {
        Self { phase: Phase::Idle, queue: VecDeque::new() }
    }

    pub fn phase(&self) -> Phase {
        self.phase
    }

    /// The order that starts when the running one finishes.
    pub fn next(&self) -> Option<&T> {
        self.queue.front().map(|(_, order)| order)
    }

    /// What the running verb makes of the stack, whatever its processes look like at this moment.
    pub fn stack_in_motion(&self) -> Option<StackState> {
        match self.phase {
            Phase::Busy(Verb::Up) => Some(StackState::Starting),
            Phase::Busy(Verb::Down) => Some(StackState::Stopping),
            Phase::Busy(_) | Phase::Idle | Phase::Gone => None,
        }
    }

    pub fn submit(&mut self, verb: Verb, order: T, is_from_own_hook: bool) -> Vec<Effect<T>> {
        let running = match self.phase {
            Phase::Gone => return vec![Effect::Refuse(order, Refusal::Gone)],
            Phase::Idle => {
                self.phase = Phase::Busy(verb);
                return vec![Effect::Start(order)];
            }
            Phase::Busy(running) => running,
        };
        let stops = matches!(verb, Verb::Down | Verb::Forget);
        if is_from_own_hook && running != Verb::Recover {
            return vec![Effect::Refuse(order, Refusal::Reentrant(running))];
        }
        let mut effects = Vec::new();
        if stops {
            let (cancelled, kept): (VecDeque<_>, _) =
                self.queue.drain(..).partition(|(verb, _)| matches!(verb, Verb::Up | Verb::Hook | Verb::SetUp));
            self.queue = kept;
            effects.extend(cancelled.into_iter().map(|(_, order)| Effect::Refuse(order, Refusal::Cancelled)));
            effects.extend(match running {
                Verb::Recover => None,
                Verb::Down | Verb::Forget => Some(Effect::InterruptSoon),
                _ => Some(Effect::Interrupt),
            });
        }
        if self.queue.len() < MAX_QUEUE + usize::from(stops) {
            self.queue.push_back((verb, order));
        } else {
            effects.push(Effect::Refuse(order, Refusal::QueueFull));
        }
        effects
    }

    pub fn finish(&mut self, is_gone: bool) -> Vec<Effect<T>> {
        if is_gone {
            self.phase = Phase::Gone;
            return self
                .queue
                .drain(..)
                .map(|(_, order)| Effect::Refuse(order, Refusal::Gone))
                .chain([Effect::Retire])
                .collect();
        }
        let next = self.queue.pop_front();
        self.phase = next.as_ref().map_or(Phase::Idle, |(verb, _)| Phase::Busy(*verb));
        next.map(|(_, order)| Effect::Start(order)).into_iter().collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::Effect::*;
    use super::*;

    #[test]
    fn down_interrupts_the_running_hook_and_cancels_what_would_restart_the_stack() {
        let mut lane = Lifecycle::new();
        assert_eq!(lane.submit(Verb::Up, 1, false), [Start(1)]);
        assert_eq!(lane.submit(Verb::Up, 2, false), []);
        assert_eq!(lane.submit(Verb::Reset, 3, false), []);
        assert_eq!(lane.submit(Verb::Down, 4, false), [Refuse(2, Refusal::Cancelled), Interrupt]);
        assert_eq!([lane.finish(false), lane.finish(false)], [[Start(3)], [Start(4)]]);
        assert_eq!(lane.submit(Verb::Down, 5, false), [InterruptSoon]);
    }

    #[test]
    fn a_hook_cannot_queue_behind_itself() {
        let mut lane = Lifecycle::new();
        assert_eq!(lane.submit(Verb::Up, 1, true), [Start(1)]);
        assert_eq!(lane.submit(Verb::Hook, 2, true), [Refuse(2, Refusal::Reentrant(Verb::Up))]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn every_order_is_answered_once_and_they_run_one_at_a_time_in_order(
            steps in prop::collection::vec(prop::option::weighted(0.8, prop::sample::select(vec![Verb::Up, Verb::Reset, Verb::Hook, Verb::Down])), 0..200),
            gone_at in 0..400usize,
        ) {
            let mut lane = Lifecycle::new();
            let (mut submitted, mut answered, mut running, mut last_started) = (Vec::new(), Vec::new(), None, None);
            for (number, step) in steps.into_iter().chain([None; MAX_QUEUE + 2]).enumerate() {
                let effects = match step {
                    Some(verb) => {
                        submitted.push(number);
                        lane.submit(verb, number, false)
                    }
                    None if running.is_some() => {
                        answered.extend(running.take());
                        lane.finish(number >= gone_at)
                    }
                    None => continue,
                };
                for effect in effects {
                    match effect {
                        Start(order) => {
                            prop_assert!(running.replace(order).is_none() && last_started.replace(order) < Some(order));
                        }
                        Refuse(order, _) => answered.push(order),
                        Interrupt | InterruptSoon => prop_assert!(running.is_some()),
                        Retire => prop_assert_eq!(lane.phase(), Phase::Gone),
                    }
                }
                prop_assert_eq!(running.is_some(), matches!(lane.phase(), Phase::Busy(_)));
            }
            answered.sort();
            prop_assert_eq!(answered, submitted);
        }
    }
}
