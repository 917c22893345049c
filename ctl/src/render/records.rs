//! Undo records.

use ccam_protocol::{Timestamp, UndoId, UndoRecord};

use super::table::{Fit, Table};
use super::{Line, Tone, preflight, units};

pub fn table(records: &[UndoRecord], now: Timestamp) -> Table<'_, UndoRecord> {
    Table::new(records)
        .column("ID", Fit::Essential, |record| Line::toned(Tone::Strong, record.id.to_string()))
        .column("LANE", Fit::Essential, |record| format!("{} ({})", record.lane, record.slug))
        .column("ACTION", Fit::Essential, |record| record.action.as_str())
        .column("SAVED", Fit::Essential, |record| units::relative(record.created_at, now))
        .column("EXPIRES", Fit::Optional, |record| units::relative(record.expires_at, now))
        .column("SIZE", Fit::Essential, |record| units::size(record.bytes))
        .column("HOLDS", Fit::Filler, |record| preflight::summary(&record.counts))
        .column("TITLE", Fit::Filler, |record| record.title.as_str())
}

pub(super) fn undo_command(purpose: &str, id: UndoId) -> Line {
    Line::from(format!("{purpose}: ")).with(Tone::Strong, format!("ccamctl undo {id}"))
}

/// For an undo that found newer work in its way.
pub fn saved_first(id: UndoId) -> Line {
    undo_command("Newer work was saved first. To get it back", id)
}
