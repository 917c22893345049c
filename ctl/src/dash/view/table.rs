//! The columns of the list, and how they give way on a narrow screen.

use ccam_protocol::{Kind, Lane, Listed, Status, Tests};

use super::paint;
use crate::dash::state::State;
use crate::render::table::{Fit, Table};
use crate::render::{Line, Tone, lane, work};

/// What is given up, in this order. Each includes those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Saving {
    Nothing,
    Host,
    Sizes,
    KindInFull,
    BranchPrefix,
    LongText,
    Port,
    Stage,
    Git,
    Work,
}

/// The columns whose text can be cut.
#[derive(Clone, Copy)]
struct Widths {
    name: usize,
    stage: usize,
    repository: usize,
}

const MOST: Widths = Widths { name: 48, stage: 24, repository: 20 };
const LEAST: Widths = Widths { name: 14, stage: 8, repository: 8 };

/// The headings, then a line for each lane that passes the filter.
pub fn lines(state: &State, width: usize) -> Vec<Line> {
    use Saving::*;
    let rows = state.lanes.visible();
    let needs = |saving, widths| table(state, &rows, saving, widths).width();
    let fits = |saving: &Saving| needs(*saving, if *saving < LongText { MOST } else { LEAST }) <= width;
    let saving = [Nothing, Host, Sizes, KindInFull, BranchPrefix, LongText, Port, Stage, Git]
        .into_iter()
        .find(fits)
        .unwrap_or(Work);
    let widths = if saving < LongText { MOST } else { share(width, |widths| needs(saving, widths)) };
    let title = |row: &&Listed| Line::toned(Tone::Dim, &row.lane.title);
    table(state, &rows, saving, widths).column("TITLE", Fit::Filler, title).lines(Some(width))
}

/// The stage may have half of the spare room, the name the rest, and the stage and the repository what that leaves.
fn share(width: usize, needs: impl Fn(Widths) -> usize) -> Widths {
    let spare = |widths| width.saturating_sub(needs(widths));
    let mut widths = Widths { stage: MOST.stage.min(LEAST.stage + spare(LEAST) / 2), ..LEAST };
    widths.name += spare(widths);
    widths.stage += spare(widths);
    widths.repository += spare(widths);
    widths
}

fn table<'a>(state: &State, rows: &'a [&'a Listed], saving: Saving, widths: Widths) -> Table<'a, &'a Listed> {
    let keeps = |part| saving < part;
    let only_if = |is_shown: bool, line: Line| if is_shown { line } else { Line::default() };
    let has_several = lane::span_repositories(state.lanes.all());
    let id = |row: &&Listed| match state.jobs.iter().any(|job| job.lane == Some(row.lane.id)) {
        true => paint::spinner(state.spin),
        false => Line::toned(Tone::Dim, row.lane.id.to_string()),
    };
    let stage = |row: &&Listed| Line::from(row.lane.stage.as_deref().unwrap_or("")).truncated(widths.stage);
    let repository = |row: &&Listed| lane::repository(&row.lane).truncated(widths.repository);
    let git = |row: &&Listed| lane::git(row).unwrap_or_else(|| Line::toned(Tone::Dim, "-"));
    let (kind_in_full, url_in_full) = (keeps(Saving::KindInFull), keeps(Saving::Host));
    Table::new(rows)
        .column("ID", Fit::Essential, id)
        .column("LANE", Fit::Essential, |row| name(&row.lane, keeps(Saving::BranchPrefix)).truncated(widths.name))
        .column("REPO", Fit::Essential, |row| only_if(has_several, repository(row)))
        .column(if kind_in_full { "KIND" } else { "K" }, Fit::Essential, |row| badge(row.lane.kind, kind_in_full))
        .column("STATUS", Fit::Essential, |row| agent_status(row.lane.status))
        .column("STAGE", Fit::Essential, |row| only_if(keeps(Saving::Stage), stage(row)))
        .column("GIT", Fit::Essential, |row| only_if(keeps(Saving::Git), git(row)))
        .column("WORK", Fit::Essential, |row| only_if(keeps(Saving::Work), summary(row)))
        .column("COMMITS", Fit::Essential, |row| only_if(keeps(Saving::Sizes), work::cell(work::distance)(row)))
        .column("LINES", Fit::Essential, |row| only_if(keeps(Saving::Sizes), work::cell(work::lines)(row)))
        .column("STACK", Fit::Essential, |row| lane::stack(row.stack))
        .column(if url_in_full { "URL" } else { "PORT" }, Fit::Essential, |row| {
            only_if(keeps(Saving::Port), urls(row, url_in_full))
        })
}

/// The state of the work, its parent, a mark for its tests, and the lanes that it conflicts with: "ready on 2 ✓ ≠3".
fn summary(row: &Listed) -> Line {
    let Some(progress) = &row.progress else { return Line::default() };
    let tests = match progress.tests {
        Some(Tests::Passed) => Line::toned(Tone::Good, " ✓"),
        Some(Tests::Failed) => Line::toned(Tone::Bad, " ✗"),
        Some(Tests::Stale) | None => Line::default(),
    };
    let others = Vec::from_iter(progress.conflicts_with.iter().map(ToString::to_string)).join(",");
    let others = if others.is_empty() { Line::default() } else { Line::toned(Tone::Bad, format!(" ≠{others}")) };
    let parent = progress.stacked_on.map(|lane| format!(" on {lane}")).unwrap_or_default();
    work::state(progress).with(Tone::Dim, parent).then(tests).then(others.truncated(8))
}

/// The slug and the branch, in one word where the branch ends in the slug.
fn name(lane: &Lane, has_prefix: bool) -> Line {
    let slug = Line::toned(Tone::Strong, lane.slug.as_str());
    match lane.branch.as_deref().map(|branch| (branch, branch.strip_suffix(lane.slug.as_str()))) {
        Some((_, Some(prefix))) if has_prefix => Line::toned(Tone::Dim, prefix).then(slug),
        Some((branch, None)) => slug.with(Tone::Dim, format!(" on {branch}")),
        _ => slug,
    }
}

pub fn badge(kind: Kind, is_whole: bool) -> Line {
    let (tone, letter) = if kind == Kind::Adopted { (Tone::Accent, "A") } else { (Tone::Dim, "M") };
    Line::toned(tone, if is_whole { kind.to_string() } else { letter.into() })
}

pub fn agent_status(status: Status) -> Line {
    match status {
        Status::Waiting => Line::toned(Tone::Alert, status.to_string()),
        Status::Idle => Line::toned(Tone::Dim, status.to_string()),
        _ => lane::status(status),
    }
}

/// The first is written out where there is room. The others differ only in the port.
fn urls(Listed { lane, stack, .. }: &Listed, is_whole: bool) -> Line {
    let tone = if stack.is_down() { Tone::Dim } else { Tone::Accent };
    let text = |(place, port)| if is_whole && place == 0 { lane.url(port) } else { format!(":{port}") };
    let shown = lane.ports.values().copied().enumerate().take(if is_whole { usize::MAX } else { 1 });
    Line::join(shown.map(|port| Line::toned(tone, text(port))), " ")
}
