//! A lane's diff, ready to be shown.

use ccam_protocol::Diff;

use crate::render::{Line, Tone};
use crate::result::Result;

const MOST_LINES: usize = 20_000;
const MOST_COLUMNS: usize = 500;

#[derive(Default)]
pub struct Patch {
    pub lines: Vec<Line>,
    /// The first line on the screen. The view keeps it within the text.
    pub top: usize,
}

impl Patch {
    /// The reader keeps their place.
    pub fn replace(&mut self, diff: Result<Diff>) {
        self.lines = match diff {
            Err(error) => vec![Line::toned(Tone::Bad, error.message)],
            Ok(Diff { patch, is_cut_short, .. }) => {
                let patch = patch.unwrap_or_default();
                let mut lines: Vec<_> = patch.lines().take(MOST_LINES).map(coloured).collect();
                if is_cut_short || lines.len() == MOST_LINES {
                    lines.push(Line::toned(Tone::Caution, "That is only the start; `ccamctl diff` shows all of it."));
                } else if lines.is_empty() {
                    lines.push(Line::toned(Tone::Dim, "The lane has no changes."));
                }
                lines
            }
        };
    }
}

fn coloured(line: &str) -> Line {
    let tone = match line.as_bytes() {
        _ if ["diff --git", "--- ", "+++ "].iter().any(|start| line.starts_with(start)) => Tone::Strong,
        [b'+', ..] => Tone::Good,
        [b'-', ..] => Tone::Bad,
        [b'@', ..] => Tone::Accent,
        [b' ', ..] => Tone::Plain,
        _ => Tone::Dim,
    };
    Line::toned(tone, line.chars().take(MOST_COLUMNS).collect::<String>().replace('\t', "    "))
}
