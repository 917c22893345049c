//! The look of the dashboard. Text reaches the screen only as a [`Line`], which has made it harmless.

use std::path::Path;

use ratatui::Frame;
use ratatui::layout::{Margin, Rect};
use ratatui::style::{Color, Style};
use ratatui::text::{self, Span};
use ratatui::widgets::{Block, BorderType, Padding, Paragraph, Wrap};
use tui_input::Input;

use crate::render::{Line, Tone};

const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];

pub fn style(tone: Tone) -> Style {
    let plain = Style::new();
    match tone {
        Tone::Plain => plain,
        Tone::Strong => plain.bold(),
        Tone::Dim => plain.dim(),
        Tone::Good => plain.green(),
        Tone::Caution => plain.yellow(),
        Tone::Bad => plain.red().bold(),
        Tone::Accent => plain.cyan(),
        Tone::Alert => plain.yellow().bold().reversed(),
    }
}

pub fn line(line: &Line) -> text::Line<'static> {
    line.spans().map(|(tone, text)| Span::styled(text.to_owned(), style(tone))).collect()
}

/// One row for each line, cut short where it must be.
pub fn cut(frame: &mut Frame, area: Rect, lines: impl IntoIterator<Item = Line>) {
    for (row, text) in area.rows().zip(lines) {
        frame.render_widget(line(&text.truncated(row.width.into())), row);
    }
}

pub fn wrapped(lines: impl IntoIterator<Item = Line>) -> Paragraph<'static> {
    Paragraph::new(lines.into_iter().map(|text| line(&text)).collect::<Vec<_>>()).wrap(Wrap { trim: false })
}

pub fn height(paragraph: &Paragraph, width: u16) -> u16 {
    rows(paragraph.line_count(width))
}

pub fn rows(count: usize) -> u16 {
    count.try_into().unwrap_or(u16::MAX)
}

pub fn padded(area: Rect) -> Rect {
    area.inner(Margin::new(1, 0))
}

/// A frame with its title, and the words for its other corners.
pub struct Pane {
    pub title: Line,
    pub border: Tone,
    pub top_right: Line,
    pub bottom_left: Line,
    pub bottom_right: Line,
}

impl Pane {
    pub fn new(title: Line, border: Tone) -> Self {
        Self { title, border, top_right: Line::default(), bottom_left: Line::default(), bottom_right: Line::default() }
    }

    /// Returns the room inside.
    pub fn draw(self, frame: &mut Frame, area: Rect) -> Rect {
        let block = Block::bordered().border_type(BorderType::Rounded).padding(Padding::horizontal(1));
        let inside = block.inner(area);
        frame.render_widget(block.border_style(style(self.border)), area);
        let edges = area.inner(Margin::new(2, 0));
        let corners = [(self.title, self.top_right), (self.bottom_left, self.bottom_right)];
        for (edge, (left, right)) in [edges.rows().next(), edges.rows().next_back()].into_iter().flatten().zip(corners)
        {
            let room = usize::from(edge.width).saturating_sub(2 + if right.is_empty() { 0 } else { right.width() + 3 });
            for (text, is_right) in [(left.truncated(room), false), (right, true)] {
                let width = rows(text.width() + 2).min(edge.width);
                let place = Rect { x: if is_right { edge.right() - width } else { edge.x }, width, ..edge };
                if !text.is_empty() {
                    frame.buffer_mut().set_style(place, Style::reset());
                    frame.render_widget(line(&text.indented(1).plain(" ")), place);
                }
            }
        }
        inside
    }
}

/// Marks a row inside a pane, from border to border. Both colours are set, so that it suits a light theme too.
pub fn highlight(frame: &mut Frame, row: Rect) {
    let row = row.outer(Margin::new(1, 0)).intersection(frame.area());
    for position in row.positions() {
        let cell = &mut frame.buffer_mut()[position];
        cell.set_bg(Color::Indexed(237));
        if cell.fg == Color::Reset {
            cell.set_fg(Color::Indexed(255));
        }
    }
    cut(frame, row, [Line::toned(Tone::Accent, "▌")]);
}

/// A line of typing behind its label, scrolled so that the cursor shows.
pub fn input(frame: &mut Frame, row: Rect, label: Line, input: &Input) {
    let indent = rows(label.width()).min(row.width);
    let field = Rect { x: row.x + indent, width: row.width - indent, ..row };
    cut(frame, row, [label]);
    let scroll = input.visual_scroll(field.width.saturating_sub(1).into());
    frame.render_widget(Paragraph::new(line(&input.value().into())).scroll((0, rows(scroll))), field);
    frame.set_cursor_position((field.x + rows(input.visual_cursor().saturating_sub(scroll)), field.y));
}

/// Such as "enter add  esc cancel".
pub fn keys<'a>(keys: impl IntoIterator<Item = (&'a str, &'a str)>) -> Line {
    Line::join(keys.into_iter().map(|(key, does)| Line::toned(Tone::Accent, key).plain(" ").plain(does)), "  ")
}

/// One that is too long loses the end of its host, and keeps its port.
pub fn url(tone: Tone, url: &str, width: usize) -> Line {
    let (start, port) = url.split_at(url.rfind(':').unwrap_or(url.len()));
    Line::toned(tone, start).truncated(width.saturating_sub(port.len())).with(tone, port)
}

pub fn spinner(spin: usize) -> Line {
    Line::toned(Tone::Accent, SPINNER[spin % SPINNER.len()])
}

pub fn path(path: &Path, home: Option<&Path>) -> Line {
    home.and_then(|home| path.strip_prefix(home).ok()).map_or(path.into(), |rest| Line::from("~/").then(rest.into()))
}
