//! What is known of the selected lane alone: its services, its agents and the end of its logs.

use std::collections::VecDeque;

use ccam_protocol::{LaneId, LogLine};

use super::message::Inspection;
use crate::render::{self, Line};

pub const LOG_LINES: usize = 1000;
const LOG_COLUMNS: usize = 2000;

pub struct Detail {
    pub lane: LaneId,
    pub inspection: Option<Box<Inspection>>,
    pub is_following: bool,
    pub log: VecDeque<Entry>,
    /// How many of the newest lines are scrolled out of sight.
    pub back: usize,
}

pub struct Entry {
    pub line: Line,
    is_from_hook: bool,
}

impl Detail {
    pub fn of(lane: LaneId) -> Self {
        Self { lane, inspection: None, is_following: false, log: VecDeque::new(), back: 0 }
    }

    /// A tail repeats what services wrote, but not what hooks did.
    pub fn restart_log(&mut self, tail: &[LogLine]) {
        self.log.retain(|entry| entry.is_from_hook);
        (self.is_following, self.back) = (true, 0);
        tail.iter().for_each(|LogLine { service, line }| self.append(service, line, false));
    }

    pub fn append(&mut self, source: &str, line: &str, is_from_hook: bool) {
        if self.log.len() == LOG_LINES {
            self.log.pop_front();
        }
        self.log.push_back(Entry { line: render::quoted(source, line).truncated(LOG_COLUMNS), is_from_hook });
        // Whoever has scrolled back is reading, so the text stays where it is.
        if self.back > 0 {
            self.scroll(-1);
        }
    }

    pub fn scroll(&mut self, down: isize) {
        self.back = self.back.saturating_add_signed(down.saturating_neg()).min(self.log.len().saturating_sub(1));
    }
}
