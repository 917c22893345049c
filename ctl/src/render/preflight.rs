//! A reset or remove: what it would discard, the question, and what it did.

use ccam_protocol::{Action, Counts, Discarded, Preflight, words};

use super::records::{self, summary};
use super::table::fields;
use super::{Line, Tone, lane};

const SAMPLES: usize = 5;

pub fn report(facts: &Preflight) -> Vec<Line> {
    fields(rows(facts, true).into_iter().chain([("fingerprint", facts.fingerprint.as_str().into())]))
}

/// For a person who is about to decide: no zeros and no fingerprint.
pub fn brief(facts: &Preflight) -> Vec<Line> {
    fields(rows(facts, false))
}

fn rows(facts: &Preflight, has_zeros: bool) -> Vec<(&'static str, Line)> {
    let Preflight { counts, samples, .. } = facts;
    let subject = Line::from(format!("{} ({}){}", facts.lane, facts.slug, lane::position(&facts.branch, &facts.head)));
    let mut all = vec![("lane", subject)];
    if !has_zeros && *counts == Counts::default() {
        all.push(("work", "nothing dirty, untracked or unpushed".into()));
    }
    for (name, number, noun, names) in [
        ("dirty", counts.dirty, "file", &samples.dirty),
        ("untracked", counts.untracked, "file", &samples.untracked),
        ("unpushed", counts.unpushed, "commit", &samples.unpushed),
        ("ignored", counts.ignored, "file", &samples.ignored),
    ] {
        if number == 0 && !has_zeros {
            continue;
        }
        all.push((
            name,
            Line::toned(if number == 0 { Tone::Plain } else { Tone::Caution }, words::count(number, noun)),
        ));
        all.extend(first_few(names, number).map(|line| (name, line.indented(2))));
    }
    for (name, items) in [("stops", &facts.stops), ("drops", &facts.drops), ("not undoable", &facts.not_undoable)] {
        all.extend(items.iter().map(|item| (name, item.as_str().into())));
    }
    all.extend(facts.warnings.iter().map(|warning| ("warning", finding(facts, Tone::Caution, warning.to_string()))));
    all.extend(facts.blocked.iter().map(|blocker| ("blocked", finding(facts, Tone::Bad, blocker.to_string()))));
    all
}

fn first_few(names: &[String], total: u64) -> impl Iterator<Item = Line> {
    let shown = &names[..names.len().min(SAMPLES)];
    let more = total.saturating_sub(shown.len() as u64);
    let rest = (more > 0 && !shown.is_empty()).then(|| Line::toned(Tone::Dim, format!("and {more} more")));
    shown.iter().map(|name| name.as_str().into()).chain(rest)
}

fn finding(facts: &Preflight, tone: Tone, name: String) -> Line {
    let words = facts.findings.iter().find(|finding| finding.name == name);
    Line::toned(tone, name).plain(words.map(|finding| format!(": {}", finding.message)).unwrap_or_default())
}

pub fn verb(action: Action) -> &'static str {
    match action {
        Action::Reset => "Reset",
        Action::Remove => "Remove",
        Action::Purge => "Purge",
    }
}

pub fn question(facts: &Preflight) -> Line {
    lane::did(verb(facts.action), facts.lane, &facts.slug)
        .plain(format!("? `ccamctl undo {}` brings it back.", facts.slug))
}

pub fn discarded(Discarded { action, lane, counts, undo, .. }: &Discarded) -> Vec<Line> {
    let done = match action {
        Action::Reset => lane::did("Reset", lane.id, &lane.slug).plain(lane::position(&lane.branch, &None)),
        Action::Remove => lane::did("Removed", lane.id, &lane.slug),
        Action::Purge => lane::did("Purged", lane.id, &lane.slug),
    };
    let done = match summary(counts) {
        work if work.is_empty() || undo.is_none() => done,
        work => done.plain(format!("; saved {work}")),
    };
    std::iter::once(done).chain(undo.map(|id| records::undo_command("To undo", id))).collect()
}
