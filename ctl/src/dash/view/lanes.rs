//! The pane that lists the lanes.

use ccam_protocol::{Listed, StackState, Status};
use ratatui::Frame;
use ratatui::layout::Rect;

use super::paint::{self, Pane};
use super::table;
use crate::dash::state::{Daemon, State};
use crate::render::{Line, Tone};

/// With the borders and the headings. It does not follow the filter, so that nothing jumps while one is typed.
pub fn height(state: &State) -> u16 {
    paint::rows(state.lanes.all().len() + 3)
}

pub fn draw(frame: &mut Frame, area: Rect, state: &mut State) {
    let inside = pane(state).draw(frame, area);
    let Some(place) = state.lanes.position() else {
        return paint::cut(frame, inside, [Line::default(), why_empty(state).indented(1)]);
    };
    let mut lines = table::lines(state, inside.width.into());
    let rows = lines.split_off(1);
    let room = usize::from(inside.height).saturating_sub(1).max(1);
    let top = state.lanes.top.min(rows.len().saturating_sub(room)).clamp((place + 1).saturating_sub(room), place);
    state.lanes.top = top;
    paint::cut(frame, inside, lines.into_iter().chain(rows.into_iter().skip(top)));
    if state.is_offline() {
        frame.buffer_mut().set_style(inside, paint::style(Tone::Dim));
    }
    inside.rows().nth(1 + place - top).into_iter().for_each(|row| paint::highlight(frame, row));
}

fn pane(state: &State) -> Pane {
    let lanes = &state.lanes;
    let count = |holds: fn(&Listed) -> bool, tone, word: &str| {
        let number = lanes.all().filter(|row| holds(row)).count();
        let gap = if tone == Tone::Alert { " " } else { "" };
        (number > 0).then(|| Line::toned(tone, format!("{gap}{number} {word}{gap}")))
    };
    let totals = [
        count(|row| row.lane.status == Status::Waiting, Tone::Alert, "waiting"),
        count(|row| row.lane.status == Status::Running, Tone::Plain, "running"),
        count(|row| row.stack == StackState::Up, Tone::Plain, "up"),
        count(|row| row.stack == StackState::Unhealthy, Tone::Bad, "unhealthy"),
    ];
    let (top_right, border) = match state.is_offline() {
        true => (Line::toned(Tone::Bad, "not live"), Tone::Dim),
        false => (Line::join(totals.into_iter().flatten(), " · "), Tone::Accent),
    };
    let bottom_left = match lanes.filter.value() {
        "" => paint::keys([("/", "filter"), ("enter", "zoom"), ("!", "shell"), ("c", "cd")]),
        filter => Line::toned(Tone::Caution, format!("/{filter}  ")).then(paint::keys([("esc", "clear")])),
    };
    let position = lanes.position().map(|place| format!("{} of {}", place + 1, lanes.visible().len()));
    Pane {
        top_right,
        bottom_left: if lanes.all().len() == 0 { Line::default() } else { bottom_left },
        bottom_right: Line::toned(Tone::Dim, position.unwrap_or_default()),
        ..Pane::new(Line::toned(Tone::Strong, "Lanes"), border)
    }
}

fn why_empty(state: &State) -> Line {
    match state.daemon {
        _ if state.lanes.all().len() > 0 => "No lane fits the filter.".into(),
        Daemon::Online => Line::from("No lanes yet. Press ").with(Tone::Accent, "a").plain(" to add one."),
        Daemon::Connecting | Daemon::Offline(_) => Line::default(),
    }
}
