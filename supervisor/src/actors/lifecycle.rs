//! A lane's lifecycle, as a state machine with no I/O.
//!
//! | Phase | A verb arrives | The running verb finishes |
//! |---|---|---|
//! | `Idle` | it starts: `Busy` | |
//! | `Busy` | it queues; its [`Policy`] says whether it also interrupts the running verb and cancels queued ones | the next starts, else `Idle`; `Gone` if the lane is no more |
//! | `Gone` | it is refused | |

use std::collections::VecDeque;

use crate::verbs::{Policy, Verb, WhenStopped};

/// `down` and `forget` may go one beyond it, so that a full queue cannot keep them out.
pub const MAX_QUEUE: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Phase {
    Idle,
    Busy(Policy, Pace),
    Gone,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pace {
    Working,
    /// Only a wait for health is left, and that has been long.
    AwaitingHealth,
    AwaitingGit,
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
    Start {
        order: T,
        follows_interrupt: bool,
    },
    Refuse(T, Refusal),
    Interrupt,
    /// For a `stop` hook, which two `down`s that merely coincide must not keep from running.
    InterruptSoon,
    Retire,
    /// The `up` that starts now replaces the one that ended, and answers its caller too.
    HandOver,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Finished,
    Interrupted,
    LaneIsGone,
}

pub struct Lifecycle<T> {
    phase: Phase,
    queue: VecDeque<(Policy, T)>,
    /// A verb has been cut short since the lane was last idle.
    has_interrupted: bool,
}

impl<T> Lifecycle<T> {
    pub fn new() -> Self {
        Self { phase: Phase::Idle, queue: VecDeque::new(), has_interrupted: false }
    }

    pub fn phase(&self) -> Phase {
        self.phase
    }

    pub fn running(&self) -> Option<Verb> {
        if let Phase::Busy(policy, _) = self.phase { Some(policy.verb) } else { None }
    }

    pub fn submit(&mut self, policy: Policy, order: T, is_from_own_hook: bool) -> Vec<Effect<T>> {
        let running = match self.phase {
            Phase::Gone => return vec![Effect::Refuse(order, Refusal::Gone)],
            Phase::Idle => return vec![self.start(policy, order)],
            Phase::Busy(running, _) => running,
        };
        if is_from_own_hook && running.verb != Verb::Recover {
            return vec![Effect::Refuse(order, Refusal::Reentrant(running.verb))];
        }
        let mut effects = Vec::new();
        if policy.stops_others {
            let (cancelled, kept): (VecDeque<_>, _) =
                self.queue.drain(..).partition(|(queued, _)| queued.when_stopped == WhenStopped::Cancelled);
            self.queue = kept;
            effects.extend(cancelled.into_iter().map(|(_, order)| Effect::Refuse(order, Refusal::Cancelled)));
            effects.extend(match running.when_stopped {
                WhenStopped::Unaffected => None,
                WhenStopped::InterruptedSoon => Some(Effect::InterruptSoon),
                WhenStopped::Cancelled | WhenStopped::Interrupted => Some(Effect::Interrupt),
            });
        }
        if self.queue.len() < MAX_QUEUE + usize::from(policy.stops_others) {
            self.queue.push_back((policy, order));
        } else {
            effects.push(Effect::Refuse(order, Refusal::QueueFull));
        }
        effects.extend(self.give_way());
        effects
    }

    pub fn slow_down(&mut self, to: Pace) -> Vec<Effect<T>> {
        if let Phase::Busy(_, pace) = &mut self.phase {
            *pace = to;
        }
        self.give_way().into_iter().collect()
    }

    /// A wait that has stalled gives way to what would mend the stack. A test or a migration needs it healthy, and waits.
    fn give_way(&self) -> Option<Effect<T>> {
        let is_stalled = matches!(self.phase, Phase::Busy(_, Pace::AwaitingHealth));
        (is_stalled && self.queue.front().is_some_and(|(next, _)| next.mends_stack)).then_some(Effect::Interrupt)
    }

    pub fn finish(&mut self, ending: Ending) -> Vec<Effect<T>> {
        if ending == Ending::LaneIsGone {
            self.phase = Phase::Gone;
            let refusals = self.queue.drain(..).map(|(_, order)| Effect::Refuse(order, Refusal::Gone));
            return refusals.chain([Effect::Retire]).collect();
        }
        let Some((next, order)) = self.queue.pop_front() else {
            (self.phase, self.has_interrupted) = (Phase::Idle, false);
            return Vec::new();
        };
        self.has_interrupted |= ending == Ending::Interrupted;
        let was_stalled_up = matches!(self.phase, Phase::Busy(Policy { verb: Verb::Up, .. }, Pace::AwaitingHealth));
        let is_replaced = was_stalled_up && ending == Ending::Interrupted && next.verb == Verb::Up;
        is_replaced.then_some(Effect::HandOver).into_iter().chain([self.start(next, order)]).collect()
    }

    fn start(&mut self, policy: Policy, order: T) -> Effect<T> {
        self.phase = Phase::Busy(policy, Pace::Working);
        Effect::Start { order, follows_interrupt: self.has_interrupted }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::Effect::*;
    use super::*;
    use crate::verbs::Op;

    fn policy(verb: Verb) -> Policy {
        let op = match verb {
            Verb::Up => Op::Up { build: false },
            Verb::Hook => Op::Hook { hook: ccam_protocol::Hook::Test, args: Vec::new() },
            Verb::Reset => Op::Reset(Default::default()),
            _ => Op::Down,
        };
        op.policy()
    }

    fn start(order: usize) -> Effect<usize> {
        Start { order, follows_interrupt: false }
    }

    #[test]
    fn a_stalled_up_gives_way_to_another_which_answers_for_it() {
        let mut lane = Lifecycle::new();
        lane.submit(policy(Verb::Up), 1, false);
        assert_eq!(lane.submit(policy(Verb::Up), 2, false), []);
        assert_eq!(lane.slow_down(Pace::AwaitingHealth), [Interrupt]);
        assert_eq!(lane.finish(Ending::Interrupted), [HandOver, Start { order: 2, follows_interrupt: true }]);
    }

    #[test]
    fn down_interrupts_the_running_hook_and_cancels_what_would_restart_the_stack() {
        let mut lane = Lifecycle::new();
        assert_eq!(lane.submit(policy(Verb::Up), 1, false), [start(1)]);
        assert_eq!(lane.submit(policy(Verb::Up), 2, false), []);
        assert_eq!(lane.submit(policy(Verb::Reset), 3, false), []);
        assert_eq!(lane.submit(policy(Verb::Down), 4, false), [Refuse(2, Refusal::Cancelled), Interrupt]);
        assert_eq!([lane.finish(Ending::Finished), lane.finish(Ending::Finished)], [[start(3)], [start(4)]]);
        assert_eq!(lane.submit(policy(Verb::Down), 5, false), [InterruptSoon]);
    }

    #[test]
    fn a_hook_cannot_queue_behind_itself() {
        let mut lane = Lifecycle::new();
        assert_eq!(lane.submit(policy(Verb::Up), 1, true), [start(1)]);
        assert_eq!(lane.submit(policy(Verb::Hook), 2, true), [Refuse(2, Refusal::Reentrant(Verb::Up))]);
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
                        lane.submit(policy(verb), number, false)
                    }
                    None if running.is_some() => {
                        answered.extend(running.take());
                        lane.finish(if number >= gone_at { Ending::LaneIsGone } else { Ending::Finished })
                    }
                    None => continue,
                };
                for effect in effects {
                    match effect {
                        Start { order, .. } => {
                            prop_assert!(running.replace(order).is_none() && last_started.replace(order) < Some(order));
                        }
                        Refuse(order, _) => answered.push(order),
                        Interrupt | InterruptSoon | HandOver => prop_assert!(running.is_some()),
                        Retire => prop_assert_eq!(lane.phase(), Phase::Gone),
                    }
                }
                prop_assert_eq!(running.is_some(), matches!(lane.phase(), Phase::Busy(..)));
            }
            answered.sort();
            prop_assert_eq!(answered, submitted);
        }
    }
}
