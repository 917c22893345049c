//! The dashboard without a terminal or a daemon: messages go in, and screens and requests come out.

mod dialogs;
mod screens;
mod updates;

use ccam_protocol::*;
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::crossterm::event::{KeyCode, KeyEvent};

use super::message::{Ask, Effect, Message, Ticket};
use super::state::State;
use super::view;
use crate::render::fixtures::{facts, listed};

/// One whose agent waits, one that is adopted, and one in wide characters.
fn three_lanes() -> Vec<Listed> {
    let [mut login, mut shop, mut wide] = [listed(1, "Fix login"), listed(2, "shop"), listed(3, "登录页面")];
    (login.lane.status, login.lane.stage, login.stack) = (Status::Waiting, Some("review".into()), StackState::Up);
    login.git = Some(GitCounts { dirty: 3, untracked: 1, unpushed: 2 });
    (shop.lane.kind, shop.lane.branch) = (Kind::Adopted, Some("main".into()));
    wide.lane.stage = Some("审查中审查中审查中".into());
    vec![login, shop, wide]
}

/// Of lane 1.
fn tail(followed: &[&str], lines: Vec<LogLine>) -> Message {
    let services: Vec<_> = followed.iter().map(|name| name.to_string()).collect();
    Message::Tail(LaneId(1), Logs { available: services.clone(), services, lines })
}

impl State {
    fn with(lanes: Vec<Listed>) -> Self {
        let mut state = Self::new(None, Some("/home/me".into()));
        state.update(Message::Listed(lanes.clone()));
        state.update(Message::Counted(Ok(lanes)));
        state.take_effects();
        state
    }

    /// A newline is Enter.
    fn press(&mut self, keys: &str) {
        for key in keys.chars() {
            self.update(Message::Key(KeyEvent::from(match key {
                '\n' => KeyCode::Enter,
                '\t' => KeyCode::Tab,
                '\x1b' => KeyCode::Esc,
                key => KeyCode::Char(key),
            })));
        }
    }

    /// The requests since the last look.
    fn sent(&mut self) -> Vec<(Ticket, Request)> {
        let request = |effect| if let Effect::Ask(Ask::Send(ticket, it)) = effect { Some((ticket, it)) } else { None };
        self.take_effects().into_iter().filter_map(request).collect()
    }

    /// Answers the one request that was sent, and returns it.
    #[track_caller]
    fn answer(&mut self, answer: crate::Result<Reply>) -> Request {
        let [(ticket, request)] = self.sent().try_into().unwrap();
        self.update(Message::Answered(ticket, answer));
        request
    }

    fn selected_id(&self) -> Option<u32> {
        self.lanes.selected().map(|row| row.lane.id.0)
    }

    fn screen(&mut self, width: u16, height: u16) -> String {
        let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
        let drawn = terminal.draw(|frame| view::draw(frame, self)).unwrap();
        let row = |cells: &[ratatui::buffer::Cell]| {
            let mut text = String::new();
            for (column, cell) in cells.iter().enumerate() {
                // The cell behind a wide character is not shown.
                if console::measure_text_width(&text) <= column {
                    text += cell.symbol();
                }
            }
            text.trim_end().to_owned()
        };
        drawn.buffer.content.chunks(width.max(1).into()).map(row).collect::<Vec<_>>().join("\n")
    }

    /// The dialog on an 80x24 screen, and the keys below it.
    fn popup(&mut self) -> String {
        let screen = self.screen(80, 24);
        let inner = |line: &str| {
            let rest: String = line.chars().skip(2).collect();
            let end = rest.char_indices().skip(1).find(|(_, c)| "╮│╯".contains(*c))?;
            (line.chars().nth(1) == Some(' ') && rest.starts_with(['╭', '│', '╰']))
                .then(|| format!("{}{}", &rest[..end.0], end.1))
        };
        screen
            .lines()
            .filter_map(inner)
            .chain(screen.lines().last().map(|keys| keys.trim().into()))
            .collect::<Vec<_>>()
            .join("\n")
    }
}
