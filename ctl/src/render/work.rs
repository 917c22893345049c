//! The state of a lane's work: in the cells of a row, and in full.

use ccam_protocol::{Conflict, Listed, Progress, Tests, WorkState};

use super::text::{Line, Tone};

/// A cell that is empty where the state is not known.
pub fn cell(show: fn(&Progress) -> Line) -> impl Fn(&Listed) -> Line {
    move |row| row.progress.as_ref().map(show).unwrap_or_default()
}

pub fn state(progress: &Progress) -> Line {
    let tone = match progress.work {
        WorkState::Rebasing | WorkState::Conflicts => Tone::Bad,
        WorkState::Working => Tone::Caution,
        WorkState::Empty => Tone::Dim,
        WorkState::Merged | WorkState::Pushed => Tone::Accent,
        WorkState::Ready => Tone::Good,
    };
    Line::toned(tone, progress.work.to_string())
}

/// Such as "2 ahead, 10 behind".
pub fn distance(Progress { ahead, behind, .. }: &Progress) -> Line {
    let counts = [(*ahead, "ahead"), (*behind, "behind")].into_iter().filter(|(commits, _)| *commits > 0);
    Line::join(counts.map(|(commits, word)| format!("{commits} {word}").into()), ", ")
}

pub fn lines(Progress { added, deleted, .. }: &Progress) -> Line {
    match added + deleted {
        0 => Line::default(),
        _ => Line::toned(Tone::Good, format!("+{added}")).with(Tone::Bad, format!(" -{deleted}")),
    }
}

/// The ids of the other lanes, after the word "base" if it conflicts with that too.
pub fn conflicts(progress: &Progress) -> Line {
    let name = |conflict: &Conflict| conflict.with.map_or("base".into(), |lane| lane.to_string());
    Line::toned(Tone::Bad, Vec::from_iter(progress.conflicts.iter().map(name)).join(","))
}

pub fn tests(progress: &Progress) -> Line {
    let tone = |tests| match tests {
        Tests::Passed => Tone::Good,
        Tests::Failed => Tone::Bad,
        Tests::Stale => Tone::Dim,
    };
    progress.tests.map(|tests| Line::toned(tone(tests), tests.to_string())).unwrap_or_default()
}

pub fn parent(progress: &Progress) -> Line {
    progress.stacked_on.map(|lane| lane.to_string().into()).unwrap_or_default()
}

pub fn fields(progress: &Progress) -> Vec<(&'static str, Line)> {
    let parts = [state, distance, lines].into_iter().map(|part| part(progress)).filter(|part| !part.is_empty());
    let mut all = vec![("work", Line::join(parts, "  ")), ("tests", tests(progress))];
    all.extend(progress.conflicts.iter().map(|it| ("conflict", conflict(it))));
    all
}

/// Such as "with lane 2 in src/app.js".
pub fn conflict(Conflict { with, files }: &Conflict) -> Line {
    let other = with.map_or("with the base".into(), |lane| format!("with lane {lane}"));
    let files = if files.is_empty() { "a folder that was moved".into() } else { files.join(", ") };
    Line::toned(Tone::Bad, other).plain(format!(" in {files}"))
}
