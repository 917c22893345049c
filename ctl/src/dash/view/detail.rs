//! The selected lane's facts, the most pressing first, since a small screen shows only the first few.

use ccam_protocol::{Listed, Runtime, Session, Stage, Status, Timestamp, Tokens, words};
use ratatui::Frame;
use ratatui::layout::Rect;

use super::paint::{self, Pane};
use super::table::{agent_status, badge};
use crate::dash::detail::Detail;
use crate::dash::keys::WORK_VERBS;
use crate::dash::state::State;
use crate::render::table::fields;
use crate::render::{Line, Tone, history, runtime, work};

/// The borders and their padding, then the longest label and its gap.
const BESIDE_VALUES: usize = 4 + "services  ".len();

type Field = (&'static str, Line);

pub fn draw(frame: &mut Frame, area: Rect, state: &State, row: &Listed, facts: Vec<Line>) {
    let offered = WORK_VERBS.iter().filter(|verb| verb.refusal(state).is_none());
    let keys = Line::join(offered.map(|verb| paint::keys([(verb.key.to_string().as_str(), verb.name)])), "  ");
    let hidden = facts.len().saturating_sub(area.height.saturating_sub(2).into());
    let pane = Pane {
        bottom_left: keys,
        top_right: badge(row.lane.kind, true),
        bottom_right: if hidden > 0 { Line::toned(Tone::Dim, format!("{hidden} more")) } else { Line::default() },
        ..Pane::new(Line::toned(Tone::Strong, &row.lane.title), Tone::Dim)
    };
    let inside = pane.draw(frame, area);
    paint::cut(frame, inside, facts);
}

/// For a pane of this width.
pub fn facts(state: &State, row: &Listed, detail: &Detail, width: u16) -> Vec<Line> {
    let (lane, mut all) = (&row.lane, Vec::new());
    if let Some(inspection) = &detail.inspection {
        match &inspection.runtime {
            Ok(runtime) => all.extend(stack(row, runtime, usize::from(width).saturating_sub(BESIDE_VALUES))),
            Err(error) => all.push(("error", Line::toned(Tone::Bad, &error.message))),
        }
        all.extend(inspection.sessions.iter().filter(|session| session.live).map(|it| ("agent", agent(it, state.now))));
        all.extend(tokens(&inspection.sessions));
        all.push(("stages", stages(&inspection.stages)));
    }
    all.extend(row.progress.iter().flat_map(work::fields));
    all.extend(lane.notes.iter().flat_map(|notes| notes.lines()).map(|line| ("notes", line.into())));
    all.extend(row.git_error.iter().map(|cause| ("git", Line::toned(Tone::Bad, cause))));
    let base = lane.base_branch.iter().map(|base| format!(" from {base}")).collect::<String>();
    all.extend(lane.branch.iter().map(|branch| ("branch", Line::from(branch.as_str()).with(Tone::Dim, &base))));
    all.push(("path", paint::path(&lane.cwd, state.home.as_deref())));
    fields(all)
}

fn stack(row: &Listed, report: &Runtime, room: usize) -> Vec<Field> {
    let mut all = Vec::new();
    all.extend(report.last_error.iter().map(|error| ("error", Line::toned(Tone::Bad, &error.message))));
    let services = report.services.iter().map(|service| {
        let restarts = if service.restarts > 0 { format!(" (restarts: {})", service.restarts) } else { String::new() };
        Line::from(service.name.as_str()).plain(" ").then(runtime::service_state(service)).with(Tone::Caution, restarts)
    });
    let none = if report.available { "none running" } else { "no profile; `ccamctl profile init` writes one" };
    all.push((
        "services",
        if report.services.is_empty() { Line::toned(Tone::Dim, none) } else { Line::join(services, " · ") },
    ));
    let width = report.ports.iter().map(|port| port.name.len()).max().unwrap_or(0);
    all.extend(report.ports.iter().map(|port| {
        let tone = if row.stack.is_down() { Tone::Dim } else { Tone::Accent };
        // The usual goes without saying.
        let is_usual = if row.stack.is_down() { !port.listening } else { report.healthy };
        let state = if is_usual { Line::default() } else { runtime::port_state(port).indented(2) };
        let url = paint::url(tone, &port.url, room.saturating_sub(width + 1 + state.width()));
        ("urls", Line::from(format!("{:width$} ", port.name)).then(url).then(state))
    }));
    all
}

fn agent(session: &Session, now: Timestamp) -> Line {
    let waited = words::span(now.abs_diff(session.last_event_at)).filter(|_| session.status == Status::Waiting);
    let status = agent_status(session.status).plain(waited.map(|span| format!(" for {span}")).unwrap_or_default());
    let tool = Line::toned(Tone::Dim, history::last_tool(session));
    Line::from(format!("{} ", session.agent)).then(status).then(tool.indented(2))
}

fn tokens(sessions: &[Session]) -> impl Iterator<Item = Field> {
    history::tokens_by_model(sessions).into_iter().map(|(model, Tokens { input, output, cache_read, cache_write })| {
        let sums = [(input, " in"), (output, " out"), (cache_read + cache_write, " cached")];
        let part = |(sum, name)| Line::from(rounded(sum)).with(Tone::Dim, name);
        let parts = Line::join(sums.map(part), " ");
        ("tokens", parts.with(Tone::Dim, format!("  {model}")))
    })
}

/// Such as 950, 12.3k and 4.1M.
fn rounded(number: u64) -> String {
    let unit = [(1e9, "B"), (1e6, "M"), (1e3, "k")].into_iter().find(|(size, _)| number as f64 >= size * 0.999_95);
    unit.map_or(number.to_string(), |(size, name)| format!("{:.1}{name}", number as f64 / size))
}

/// Only the last few, so that the current one is never cut off.
fn stages(stages: &[Stage]) -> Line {
    Line::join(stages[stages.len().saturating_sub(4)..].iter().map(|it| it.stage.as_str().into()), " → ")
}
