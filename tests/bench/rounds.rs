//! Repeating a measurement fairly: a warm-up, a rotating order, and medians.

use std::collections::HashMap;
use std::hash::Hash;
use std::time::Duration;

const QUICK_FACTOR: usize = 10;
const RARE_DIVISOR: usize = 3;

pub fn method(runs: usize) -> String {
    format!(
        "Each time is a whole command, from spawn to exit, and its result is checked (ours run with `--json`). The sides take turns in a \
         rotating order. After a warm-up, a figure is the median of {runs} runs, or {} for a quick command. Before \
         each run, background work is over and the disk is synced, so no side pays for another. A ratio is the \
         rival's figure over ours, or plain git's where there is no rival.",
        runs * QUICK_FACTOR
    )
}

/// How long a piece of work takes, which decides how often it is repeated.
#[derive(Clone, Copy)]
pub enum Pace {
    Quick,
    Slow,
    /// So long that it needs no warm-up.
    Rare,
}

impl Pace {
    pub fn rounds(self, runs: usize) -> impl Iterator<Item = Round> {
        let numbers = match self {
            Self::Quick => 0..=runs * QUICK_FACTOR,
            Self::Slow => 0..=runs,
            Self::Rare => 1..=runs.div_ceil(RARE_DIVISOR),
        };
        numbers.map(|number| Round { number })
    }
}

#[derive(Clone, Copy)]
pub struct Round {
    /// The warm-up is 0.
    pub number: usize,
}

impl Round {
    pub fn order<T>(self, sides: &[T]) -> impl Iterator<Item = &T> {
        sides.iter().cycle().skip(self.number).take(sides.len())
    }
}

/// Times, by the work that was done and who did it.
pub struct Samples<Who>(HashMap<(&'static str, Who), Vec<Duration>>);

impl<Who: Eq + Hash> Samples<Who> {
    pub fn new() -> Self {
        Self(HashMap::new())
    }

    pub fn record(&mut self, round: Round, work: &'static str, who: Who, took: Duration) {
        if round.number > 0 {
            self.0.entry((work, who)).or_default().push(took);
        }
    }

    /// Absent for a side that took no part.
    pub fn median(&self, work: &'static str, who: Who) -> Option<Duration> {
        let mut times = self.0.get(&(work, who))?.clone();
        times.sort();
        Some((times[(times.len() - 1) / 2] + times[times.len() / 2]) / 2)
    }
}
