//! The end of the selected lane's logs.

use ratatui::Frame;
use ratatui::layout::Rect;

use super::paint::{self, Pane};
use crate::dash::detail::Detail;
use crate::render::{Line, Tone};

pub fn draw(frame: &mut Frame, area: Rect, detail: &mut Detail, is_focused: bool) {
    let (width, height) = (area.width.saturating_sub(4), area.height.saturating_sub(2));
    // Scrolling stops when the oldest line reaches the top.
    let mut used = 0;
    let on_first_page = detail.log.iter().take_while(|entry| {
        used = paint::height(&paint::wrapped([entry.line.clone()]), width).max(1).saturating_add(used);
        used <= height
    });
    detail.back = detail.back.min(detail.log.len().saturating_sub(on_first_page.count().max(1)));

    let mut pane = Pane::new(Line::toned(Tone::Strong, "Logs"), if is_focused { Tone::Accent } else { Tone::Dim });
    if is_focused {
        pane.bottom_left = paint::keys([("↑↓", "scroll"), ("G", "follow"), ("esc", "back")]);
    }
    if detail.back > 0 {
        pane.bottom_right = Line::toned(Tone::Caution, format!("{} newer", detail.back));
    }
    let inside = pane.draw(frame, area);
    if detail.log.is_empty() {
        return paint::cut(frame, inside, [Line::toned(Tone::Dim, "Nothing logged yet.")]);
    }
    let end = detail.log.len() - detail.back;
    let text = paint::wrapped(detail.log.range(end.saturating_sub(height.into())..end).map(|entry| entry.line.clone()));
    let overflow = paint::height(&text, width).saturating_sub(height);
    frame.render_widget(text.scroll((overflow, 0)), inside);
}
