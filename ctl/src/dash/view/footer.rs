//! The last rows: what is going on, and the keys that work now.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};

use super::{dialog, paint};
use crate::dash::keys::VERBS;
use crate::dash::state::{Daemon, Focus, State};
use crate::render::{Line, Tone, message};

pub fn status(state: &State, width: usize) -> Vec<Line> {
    let mut lines = match &state.daemon {
        Daemon::Offline(None) => {
            let fact =
                Line::toned(Tone::Bad, "The daemon is not running.").plain(" Waiting for it; stacks keep running.  ");
            vec![fact.then(paint::keys([("s", "start it")]))]
        }
        Daemon::Offline(Some(error)) => message::error(error, Some(width), state.now),
        Daemon::Connecting | Daemon::Online => Vec::new(),
    };
    lines.extend(state.jobs.iter().map(|job| {
        paint::spinner(state.spin)
            .then(job.label.clone().indented(1))
            .then(job.step.clone().indented(2))
            .truncated(width)
    }));
    lines.extend(state.outcome.iter().cloned());
    lines
}

pub fn draw_keys(frame: &mut Frame, row: Rect, state: &State) {
    // The keys need all but one of 80 columns.
    let [_, row] = Layout::horizontal([Length(1), Fill(1)]).areas(row);
    if state.focus == Focus::Filter {
        return paint::input(frame, row, Line::toned(Tone::Accent, "filter: "), &state.lanes.filter);
    }
    if let Some(shown) = state.dialog() {
        return paint::cut(frame, row, [dialog::keys(shown)]);
    }
    let always = paint::keys([("?", "help"), ("q", "quit")]);
    let offered = VERBS.iter().filter(|verb| verb.refusal(state).is_none());
    let verbs = Line::join(offered.map(|verb| paint::keys([(verb.key.to_string().as_str(), verb.name)])), "  ");
    let room = usize::from(row.width).saturating_sub(always.width());
    let verbs = verbs.truncated(room.saturating_sub(2));
    let gap = room.saturating_sub(verbs.width());
    paint::cut(frame, row, [verbs.then(always.indented(gap))]);
}
