//! The table of lanes.

use ccam_protocol::{GitCounts, Kind, Lane, Listed, StackState, Status};
use ratatui::Frame;
use ratatui::layout::Rect;

use super::paint::{self, Pane};
use crate::dash::state::{Daemon, State};
use crate::render::table::{Fit, Table};
use crate::render::{Line, Tone, lane};

/// Names give way to the port, down to this width.
const SHORTEST_NAME: usize = 16;

/// With the borders and the headings. It does not follow the filter, so that nothing jumps while one is typed.
pub fn height(state: &State) -> u16 {
    paint::rows(state.lanes.all().len() + 3)
}

pub fn draw(frame: &mut Frame, area: Rect, state: &mut State) {
    let inside = pane(state).draw(frame, area);
    let Some(place) = state.lanes.position() else {
        return paint::cut(frame, inside, [Line::default(), why_empty(state).indented(1)]);
    };
    let mut lines = table(state, inside.width.into());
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
        "" => paint::keys([("/", "filter"), ("enter", "zoom")]),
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

/// A lane's first URL is written out where there is room. Its others differ only in the port.
fn table(state: &State, width: usize) -> Vec<Line> {
    let rows = state.lanes.visible();
    let id = |row: &&Listed| match state.jobs.iter().any(|job| job.lane == Some(row.lane.id)) {
        true => paint::spinner(state.spin),
        false => Line::toned(Tone::Dim, row.lane.id.to_string()),
    };
    let with_urls = |is_whole: bool, name_width: usize| {
        Table::new(&rows)
            .column("ID", Fit::Essential, id)
            .column("LANE", Fit::Essential, |row| name(&row.lane).truncated(name_width))
            .column("KIND", Fit::Essential, |row| badge(row.lane.kind))
            .column("STATUS", Fit::Essential, |row| agent_status(row.lane.status))
            .column("STAGE", Fit::Essential, |row| {
                Line::from(row.lane.stage.as_deref().unwrap_or("")).truncated(width / 8)
            })
            .column("GIT", Fit::Essential, |row| git(row))
            .column("STACK", Fit::Essential, |row| lane::stack(row.stack))
            .column(if is_whole { "URL" } else { "PORT" }, Fit::Optional, |row| urls(row, is_whole))
    };
    let longest = rows.iter().map(|row| name(&row.lane).width()).max().unwrap_or(0).min(width / 3);
    let excess = |is_whole| {
        let needed = with_urls(is_whole, longest).lines(None).iter().map(Line::width).max();
        needed.unwrap_or(0).saturating_sub(width)
    };
    let is_whole = excess(true) == 0;
    let table = with_urls(is_whole, longest.saturating_sub(excess(is_whole)).max(SHORTEST_NAME));
    table.column("TITLE", Fit::Filler, |row| Line::toned(Tone::Dim, &row.lane.title)).lines(Some(width))
}

/// The slug and the branch, in one word where the branch ends in the slug.
fn name(lane: &Lane) -> Line {
    let slug = Line::toned(Tone::Strong, lane.slug.as_str());
    match lane.branch.as_deref().map(|branch| (branch, branch.strip_suffix(lane.slug.as_str()))) {
        Some((_, Some(prefix))) => Line::toned(Tone::Dim, prefix).then(slug),
        Some((branch, None)) => slug.with(Tone::Dim, format!(" on {branch}")),
        None => slug,
    }
}

fn badge(kind: Kind) -> Line {
    Line::toned(if kind == Kind::Adopted { Tone::Accent } else { Tone::Dim }, kind.to_string())
}

pub fn agent_status(status: Status) -> Line {
    match status {
        Status::Waiting => Line::toned(Tone::Alert, status.to_string()),
        Status::Idle => Line::toned(Tone::Dim, status.to_string()),
        _ => lane::status(status),
    }
}

fn git(row: &Listed) -> Line {
    let Some(GitCounts { dirty, untracked, unpushed }) = row.git else {
        return if row.git_error.is_some() { Line::toned(Tone::Bad, "error") } else { Line::toned(Tone::Dim, "-") };
    };
    let counts = [("~", dirty, Tone::Caution), ("+", untracked, Tone::Caution), ("↑", unpushed, Tone::Accent)];
    let some = counts.into_iter().filter(|(_, number, _)| *number > 0);
    let line = Line::join(some.map(|(sign, number, tone)| Line::toned(tone, format!("{sign}{number}"))), " ");
    if line.is_empty() { Line::toned(Tone::Dim, "clean") } else { line }
}

fn urls(Listed { lane, stack, .. }: &Listed, is_whole: bool) -> Line {
    let tone = if stack.is_down() { Tone::Dim } else { Tone::Accent };
    let text = |(place, port)| if is_whole && place == 0 { lane.url(port) } else { format!(":{port}") };
    let shown = lane.ports.values().copied().enumerate().take(if is_whole { usize::MAX } else { 1 });
    Line::join(shown.map(|port| Line::toned(tone, text(port))), " ")
}
