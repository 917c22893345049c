//! The box in which a dialog is shown. Its body scrolls, and its foot is always in sight.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::widgets::Clear;

use super::paint::{self, Pane};
use crate::render::{Line, Tone};

const WIDEST: u16 = 92;

pub struct Popup {
    pane: Pane,
    screen: Rect,
}

impl Popup {
    pub fn new(title: Line, border: Tone, screen: Rect) -> Self {
        Self { pane: Pane::new(title, border), screen }
    }

    /// Of the text inside.
    pub fn width(screen: Rect) -> u16 {
        screen.width.saturating_sub(4).min(WIDEST).saturating_sub(4)
    }

    /// Returns the room inside, which is lower than asked for on a small screen.
    pub fn open(self, frame: &mut Frame, height: usize) -> Rect {
        let area = self.screen.centered(Length(Self::width(self.screen) + 4), Length(paint::rows(height + 2)));
        // A wide character that begins just outside would cover the border.
        let margin = area.outer(ratatui::layout::Margin::new(1, 0)).intersection(self.screen);
        frame.render_widget(Clear, margin);
        self.pane.draw(frame, area)
    }

    pub fn text(mut self, frame: &mut Frame, body: Vec<Line>, foot: Vec<Line>, scroll: &mut usize) {
        let width = Self::width(self.screen);
        let (body, foot) = (paint::wrapped(body), paint::wrapped(foot));
        let (body_height, foot_height) = (paint::height(&body, width), paint::height(&foot, width));
        let hidden = usize::from(body_height.saturating_sub(self.screen.height.saturating_sub(foot_height + 2)));
        *scroll = hidden.min(*scroll);
        if hidden > *scroll {
            self.pane.bottom_right = Line::toned(Tone::Caution, format!("↓ {} more", hidden - *scroll));
        }
        let inside = self.open(frame, usize::from(body_height) + usize::from(foot_height));
        let [above, below] = Layout::vertical([Fill(1), Length(foot_height)]).areas(inside);
        frame.render_widget(body.scroll((paint::rows(*scroll), 0)), above);
        frame.render_widget(foot, below);
    }

    /// A table, its headings first, with the row at `place` chosen.
    pub fn choice(mut self, frame: &mut Frame, mut lines: Vec<Line>, foot: Vec<Line>, place: usize) {
        let rows = lines.split_off(1);
        self.pane.bottom_right = Line::toned(Tone::Dim, format!("{} of {}", place + 1, rows.len()));
        let room = self.open(frame, rows.len() + 1 + foot.len());
        let [inside, below] = Layout::vertical([Fill(1), Length(paint::rows(foot.len()))]).areas(room);
        paint::cut(frame, below, foot);
        let top = (place + 2).saturating_sub(inside.height.into()).min(place);
        paint::cut(frame, inside, lines.into_iter().chain(rows.into_iter().skip(top)));
        inside.rows().nth(1 + place - top).into_iter().for_each(|row| paint::highlight(frame, row));
    }
}
