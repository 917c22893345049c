//! The answer of a verb that may be given several lanes.

use ccam_protocol::Outcomes;

use super::text::Line;
use super::ui::Ui;
use super::{outcome, records};

pub fn print(ui: &mut Ui, Outcomes { lanes, notices }: Outcomes) {
    ui.notices(&notices);
    if lanes.is_empty() {
        ui.err.line(Line::from("There is no lane for that."));
    }
    ui.out.lines(lanes.iter().flat_map(outcome::lines));
    if let [only] = &lanes[..] {
        ui.out.lines(only.undo.map(|id| records::undo_command("To undo", id)));
    }
}
