//! How a verb ended for one of several lanes.

use ccam_protocol::{Ending, Outcome};

use super::text::{self, Line, Tone};

/// A line of its own, and for a failure what explains it.
pub fn lines(outcome: &Outcome) -> Vec<Line> {
    let Outcome { lane, slug, result, message, hint, lines, .. } = outcome;
    let named = |tone, sign| {
        Line::toned(tone, sign).plain(format!(" lane {lane} (")).with(Tone::Strong, slug.as_str()).plain("): ")
    };
    let first = match result {
        // The message of a failure names the lane, as any error does.
        Ending::Failed if message.contains(&format!("lane {lane} ({slug})")) => {
            Line::toned(Tone::Bad, "✗ ").plain(message)
        }
        Ending::Failed => named(Tone::Bad, "✗").plain(message),
        Ending::Unchanged => named(Tone::Dim, "·").plain(message),
        Ending::Merged => named(Tone::Good, "✓").plain(format!("merged {message}")),
        Ending::Passed | Ending::Synced | Ending::Removed | Ending::Restored => named(Tone::Good, "✓").plain(message),
    };
    let output = lines.iter().map(|line| Line::toned(Tone::Dim, "| ").then(text::program_output(line)));
    let hint = hint.iter().map(|hint| Line::toned(Tone::Accent, "hint: ").plain(hint));
    std::iter::once(first).chain(output.chain(hint).map(|line| line.indented(2))).collect()
}
