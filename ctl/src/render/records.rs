//! Undo records.

use ccam_protocol::{Counts, Timestamp, UndoId, UndoRecord};

use super::table::{Fit, Table};
use super::{Line, Tone, units};

pub fn table(records: &[UndoRecord], now: Timestamp) -> Table<'_, UndoRecord> {
    Table::new(records)
        .column("ID", Fit::Essential, |record| Line::toned(Tone::Strong, record.id.to_string()))
        .column("LANE", Fit::Essential, |record| format!("{} ({})", record.lane, record.slug))
        .column("ACTION", Fit::Essential, |record| record.action.as_str())
        .column("SAVED", Fit::Essential, |record| units::relative(record.created_at, now))
        .column("EXPIRES", Fit::Optional, |record| units::relative(record.expires_at, now))
        .column("SIZE", Fit::Essential, |record| units::size(record.bytes))
        .column("HOLDS", Fit::Filler, |record| summary(&record.counts))
        .column("TITLE", Fit::Filler, |record| record.title.as_str())
}

pub(super) fn undo_command(purpose: &str, id: UndoId) -> Line {
    Line::from(format!("{purpose}: ")).with(Tone::Strong, format!("ccamctl undo {id}"))
}

/// For an undo that found newer work in its way.
pub fn saved_first(id: UndoId) -> Line {
    undo_command("Newer work was saved first. To get it back", id)
}

/// The counts that are not zero.
pub fn summary(counts: &Counts) -> String {
    let all = [
        (counts.dirty, "dirty"),
        (counts.untracked, "untracked"),
        (counts.unpushed, "unpushed"),
        (counts.ignored, "ignored"),
    ];
    let some: Vec<_> =
        all.iter().filter(|(number, _)| *number > 0).map(|(number, name)| format!("{number} {name}")).collect();
    some.join(", ")
}
