//! The findings of `doctor`.

use ccam_protocol::{Check, Verdict};

use super::{Line, Tone};

pub fn report(checks: &[Check]) -> Vec<Line> {
    const VERDICT_WIDTH: usize = "warning  ".len();
    let name_width = checks.iter().map(|check| check.name.len() + 2).max().unwrap_or(0);
    let lines = |Check { name, verdict, message, fix }: &Check| {
        let tone = match verdict {
            Verdict::Ok => Tone::Good,
            Verdict::Absent => Tone::Dim,
            Verdict::Warning => Tone::Caution,
            Verdict::Broken => Tone::Bad,
        };
        let finding = Line::toned(tone, format!("{verdict:VERDICT_WIDTH$}"))
            .with(Tone::Strong, format!("{name:name_width$}"))
            .plain(message);
        let fix = fix.as_ref().map(|fix| Line::toned(Tone::Dim, fix).indented(VERDICT_WIDTH + name_width));
        std::iter::once(finding).chain(fix)
    };
    checks.iter().flat_map(lines).collect()
}
