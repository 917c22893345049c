//! The selected lane's diff.

use ratatui::Frame;
use ratatui::layout::Rect;

use super::paint::{self, Pane};
use crate::dash::patch::Patch;
use crate::render::{Line, Tone};

pub fn draw(frame: &mut Frame, area: Rect, patch: &mut Patch, is_focused: bool) {
    let (height, length) = (usize::from(area.height.saturating_sub(2)), patch.lines.len());
    patch.top = patch.top.min(length.saturating_sub(height));
    let end = length.min(patch.top + height);

    let mut pane = Pane::new(Line::toned(Tone::Strong, "Diff"), if is_focused { Tone::Accent } else { Tone::Dim });
    pane.bottom_left = match is_focused {
        true => paint::keys([("↑↓", "scroll"), ("v", "logs"), ("esc", "back")]),
        false => paint::keys([("enter", "scroll"), ("v", "logs")]),
    };
    if length > height {
        pane.bottom_right = Line::toned(Tone::Dim, format!("{end} of {length}"));
    }
    let inside = pane.draw(frame, area);
    paint::cut(frame, inside, patch.lines[patch.top..end].iter().cloned());
}
