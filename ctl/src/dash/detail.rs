//! What is known of the selected lane alone: its services, its agents, its diff and the end of its logs.

use std::collections::VecDeque;

use ccam_protocol::{LaneId, LogLine, Logs};

use super::message::Inspection;
use super::patch::Patch;
use crate::render::{self, Line};

pub const LOG_LINES: usize = 1000;
const LOG_COLUMNS: usize = 2000;

pub struct Detail {
    pub lane: LaneId,
    pub inspection: Option<Box<Inspection>>,
    pub is_following: bool,
    /// A lane with no service is followed through its hooks' logs, whose lines also come as events.
    followed: Vec<String>,
    pub log: VecDeque<Entry>,
    /// How many of the newest lines are scrolled out of sight.
    pub back: usize,
    pub patch: Patch,
}

pub struct Entry {
    pub line: Line,
    /// Set if it came as a hook's event, and not from a log.
    hook: Option<String>,
}

impl Detail {
    pub fn of(lane: LaneId) -> Self {
        Self {
            lane,
            inspection: None,
            is_following: false,
            followed: Vec::new(),
            log: VecDeque::new(),
            back: 0,
            patch: Patch::default(),
        }
    }

    /// A tail replaces all but the lines of hooks whose logs it leaves out.
    pub fn restart_log(&mut self, tail: Logs) {
        self.log.retain(|entry| entry.hook.as_ref().is_some_and(|hook| !tail.services.contains(hook)));
        (self.is_following, self.followed, self.back) = (true, tail.services, 0);
        tail.lines.iter().for_each(|LogLine { service, line }| self.append(service, line, false));
    }

    pub fn append(&mut self, source: &str, line: &str, is_from_hook: bool) {
        if is_from_hook && self.followed.iter().any(|name| name == source) {
            return;
        }
        if self.log.len() == LOG_LINES {
            self.log.pop_front();
        }
        let line = render::quoted(source, line).truncated(LOG_COLUMNS);
        self.log.push_back(Entry { line, hook: is_from_hook.then(|| source.into()) });
        // Whoever has scrolled back is reading, so the text stays where it is.
        if self.back > 0 {
            self.scroll(-1);
        }
    }

    pub fn scroll(&mut self, down: isize) {
        self.back = self.back.saturating_add_signed(down.saturating_neg()).min(self.log.len().saturating_sub(1));
    }
}
