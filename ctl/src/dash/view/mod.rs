//! Draws the state. It changes nothing in it but scroll positions, which depend on the size of the screen.

mod detail;
mod dialog;
mod diff;
mod footer;
mod lanes;
mod logs;
mod paint;
mod popup;
mod table;

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Color, Modifier, Style};

use super::state::{Focus, State};

/// From this width on, a lane's facts and its logs stand side by side.
const WIDE: u16 = 120;
const FACTS_WIDTH: u16 = 64;
/// Two borders and three lines.
const LEAST_LOGS: u16 = 5;

pub fn draw(frame: &mut Frame, state: &mut State) {
    let screen = frame.area();
    let status = paint::wrapped(footer::status(state, screen.width.saturating_sub(2).into()));
    let status_height = paint::height(&status, screen.width.saturating_sub(2)).min(screen.height / 4);
    let [body, status_area, keys] = Layout::vertical([Fill(1), Length(status_height), Length(1)]).areas(screen);
    let list_height = match state.focus {
        Focus::Lane => 0,
        _ if state.detail.is_none() => body.height,
        _ => lanes::height(state).min((screen.height / 2).max(4)),
    };
    let [list, below] = Layout::vertical([Length(list_height), Fill(1)]).areas(body);
    if !list.is_empty() {
        lanes::draw(frame, list, state);
    }
    draw_selected(frame, below, state);
    frame.render_widget(status, paint::padded(status_area));
    footer::draw_keys(frame, keys, state);
    if state.dialog().is_some() {
        let faded = Style::new().fg(Color::Reset).bg(Color::Reset).remove_modifier(Modifier::all()).dim();
        frame.buffer_mut().set_style(body, faded);
        dialog::draw(frame, Rect { height: screen.height.saturating_sub(1), ..screen }, state);
    }
}

fn draw_selected(frame: &mut Frame, area: Rect, state: &mut State) {
    let (Some(row), Some(detail)) = (state.lanes.selected(), &state.detail) else { return };
    let is_side_by_side = area.width >= WIDE && state.focus != Focus::Lane;
    let facts = detail::facts(state, row, detail, if is_side_by_side { FACTS_WIDTH } else { area.width });
    let [facts_area, logs_area] = if is_side_by_side {
        Layout::horizontal([Length(FACTS_WIDTH), Fill(1)]).areas(area)
    } else {
        let most = match state.focus {
            _ if state.shows_diff => area.height / 4,
            Focus::Lane => area.height * 2 / 3,
            Focus::List | Focus::Filter => area.height.saturating_sub(LEAST_LOGS),
        };
        Layout::vertical([Length(paint::rows(facts.len() + 2).min(most)), Fill(1)]).areas(area)
    };
    detail::draw(frame, facts_area, state, row, facts);
    let is_focused = state.focus == Focus::Lane;
    match &mut state.detail {
        Some(detail) if state.shows_diff => diff::draw(frame, logs_area, &mut detail.patch, is_focused),
        Some(detail) => logs::draw(frame, logs_area, detail, is_focused),
        None => {}
    }
}
