//! Errors, warnings and notes: the fact, its details, then the way out.

use ccam_protocol::{Details, Error, Listed, Notice, Problem, Review, Timestamp};

use super::{Line, Tone, history, lane, preflight, records, text};

const INDENT: usize = 2;
/// How much of a profile an error shows. A prompt shows all of it.
const REVIEWED_LINES: usize = 10;

pub fn error(error: &Error, width: Option<usize>, now: Timestamp) -> Vec<Line> {
    let width = width.map(|width| width.saturating_sub(INDENT));
    let mut lines: Vec<_> = error.notices.iter().flat_map(notice).collect();
    lines.extend(labelled(Tone::Bad, "error", &error.message));
    lines.extend(error.details.iter().flat_map(|facts| details(facts, width, now)).map(|line| line.indented(INDENT)));
    // The last line of a log's details is its path.
    if let (Some(Details::Log { log, .. }), Some(hint)) = (error.details.as_deref(), &error.hint)
        && hint.named_log() == Some(log)
    {
        lines.pop();
    }
    lines.extend(error.hint.iter().flat_map(|hint| labelled(Tone::Accent, "hint", &hint.to_string())));
    lines
}

pub fn details(details: &Details, width: Option<usize>, now: Timestamp) -> Vec<Line> {
    match details {
        // Only what reads a pipe has a use for the fingerprint.
        Details::Preflight(facts) if width.is_some() => preflight::brief(facts),
        Details::Purge(facts) if width.is_some() => history::brief(facts),
        Details::Preflight(facts) => preflight::report(facts),
        Details::Purge(facts) => history::report(facts),
        Details::Lanes { lanes } => lane::candidates(lanes).lines(width),
        Details::Records { records } if records.is_empty() => Vec::new(),
        Details::Records { records } => records::table(records, now).lines(width),
        Details::Problems { problems } => problems.iter().flat_map(problem).collect(),
        // The message names the first few.
        Details::Conflict { files } if files.len() <= 5 => Vec::new(),
        Details::Conflict { files } => files.iter().map(|file| file.as_str().into()).collect(),
        Details::Proposal(facts) => super::proposal::lines(facts),
        Details::Outcomes { lanes } => lanes.iter().flat_map(super::outcome::lines).collect(),
        Details::Review(facts) => review(facts, REVIEWED_LINES),
        Details::Checks { checks } => super::checks::report(checks),
        Details::Log { log, lines } => {
            quoted(lines).chain([Line::toned(Tone::Dim, format!("log: {}", log.display()))]).collect()
        }
    }
}

pub fn review(review: &Review, most: usize) -> Vec<Line> {
    let mut lines = Vec::new();
    if let Some(branch) = &review.foreign_branch {
        lines.push(Line::from(format!(
            "{branch} came from a remote. Installing or starting it runs its author's code."
        )));
    }
    if let Some(profile) = &review.untrusted_profile {
        let how = if review.new_lines.is_empty() { "had lines taken out or moved." } else { "has these new lines:" };
        lines.push(Line::from(format!("{} {how}", profile.display())));
    }
    for new in review.new_lines.iter().take(most) {
        lines.push(Line::toned(Tone::Dim, format!("{}:{}: ", new.file, new.line)).plain(&new.text).indented(INDENT));
    }
    let more = review.new_lines.len().saturating_sub(most);
    lines.extend((more > 0).then(|| Line::from(format!("and {more} more")).indented(INDENT)));
    lines
}

pub fn problem(Problem { error, file, line, message, fix, log, kind: _ }: &Problem) -> Vec<Line> {
    let line = line.map(|line| format!(":{line}")).unwrap_or_default();
    let text = file.as_ref().map_or(message.clone(), |file| format!("{file}{line}: {message}"));
    let mut lines = if *error { labelled(Tone::Bad, "error", &text) } else { warning(&text) };
    let fix = fix.iter().flat_map(|fix| labelled(Tone::Accent, "fix", fix));
    lines.extend(quoted(log).chain(fix).map(|line| line.indented(INDENT)));
    lines
}

fn quoted(log: &[String]) -> impl Iterator<Item = Line> {
    log.iter().map(|line| Line::toned(Tone::Dim, "| ").then(text::program_output(line)))
}

pub fn notice(notice: &Notice) -> Vec<Line> {
    if notice.warning { warning(&notice.message) } else { labelled(Tone::Accent, "note", &notice.message) }
}

pub fn half_done(listed: &Listed) -> Vec<Line> {
    listed.problem.iter().flat_map(|problem| warning(&format!("in lane {}, {problem}", listed.lane.id))).collect()
}

pub fn warning(message: &str) -> Vec<Line> {
    labelled(Tone::Caution, "warning", message)
}

/// Further lines are indented, so that none can pass for a message of its own.
pub fn labelled(tone: Tone, label: &str, message: &str) -> Vec<Line> {
    let mut lines = message.trim_end().lines();
    let first = Line::toned(tone, format!("{label}:")).plain(" ").plain(lines.next().unwrap_or_default());
    std::iter::once(first).chain(lines.map(|line| Line::from(line).indented(INDENT))).collect()
}
