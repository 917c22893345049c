//! What a `merge` or a `remove --merged` would do, and the question.

use ccam_protocol::words::count;
use ccam_protocol::{Proposal, Proposed, Tests};

use super::text::{Line, Tone};
use super::{outcome, work};

pub fn lines(Proposal { lanes, refused, published, .. }: &Proposal) -> Vec<Line> {
    let mut lines: Vec<_> = lanes.iter().flat_map(proposed).chain(refused.iter().flat_map(outcome::lines)).collect();
    if !published.is_empty() {
        lines.push(Line::toned(Tone::Caution, format!("The push publishes {}:", count(published.len(), "commit"))));
        lines.extend(published.iter().map(|commit| Line::from(commit.as_str()).indented(2)));
    }
    lines
}

fn proposed(Proposed { plan, is_kept, progress, removal }: &Proposed) -> Vec<Line> {
    let first = Line::from(format!("lane {} (", removal.lane))
        .with(Tone::Strong, removal.slug.as_str())
        .plain(format!("): {plan}"));
    let ignored = format!("{} ({})", count(removal.counts.ignored, "ignored file"), removal.samples.ignored.join(", "));
    let saved = Vec::from_iter((removal.counts.ignored > 0).then_some(ignored));
    let effects = [
        ("stops", &removal.stops),
        ("saves", &saved),
        ("drops", &removal.drops),
        ("not undoable:", &removal.not_undoable),
    ];
    let effects = effects.into_iter().filter(|(_, items)| !is_kept && !items.is_empty());
    let effects =
        effects.map(|(name, items)| Line::toned(Tone::Dim, format!("{name} {}", items.join("; "))).indented(2));
    let omens = progress.iter().flat_map(|progress| {
        let has_failed = progress.tests == Some(Tests::Failed);
        let conflicts =
            progress.conflicts.iter().map(|conflict| Line::from("conflicts ").then(work::conflict(conflict)));
        conflicts.chain(has_failed.then(|| Line::toned(Tone::Bad, "its tests have failed")))
    });
    std::iter::once(first).chain(omens.map(|line| line.indented(2))).chain(effects).collect()
}

pub fn question(verb: &str, proposal: &Proposal) -> Line {
    let push = if proposal.published.is_empty() { "" } else { " and push" };
    let way_back = if push.is_empty() { " `ccamctl undo` brings a lane back." } else { " A push cannot be undone." };
    Line::from(format!("{verb} {}{push}?{way_back}", count(proposal.lanes.len(), "lane")))
}
