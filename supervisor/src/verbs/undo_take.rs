//! The `undo` of an `add --take`: the checkout gets its edits back. The lane is left as it is, since it may have newer
//! work.

use ccam_protocol::{Code, Ending, Error, Outcome, Outcomes, UndoRecord, Verb, advice};
use ccam_state::{Taking, UndoState};

use crate::failure::Result;
use crate::git::Git;
use crate::host::Host;
use crate::lane::take;
use crate::requester::Requester;
use crate::undo::record::Saved;

/// After a crash the record is still there, and this goes on where it stopped.
pub fn run(host: &Host, requester: &Requester, record: &UndoRecord, taking: &Taking) -> Result<Outcomes> {
    let UndoRecord { id, lane, slug, path, .. } = record;
    let (git, saved) = (Git::find(&requester.env)?, Saved::open(&host.root, *id)?);
    if !host.store.write(|tables| tables.move_undo_record(*id, UndoState::Saved, UndoState::Restoring))? {
        return Err(Error::new(Code::NoRecord, format!("undo record {id} has just been used or dropped")));
    }
    let outcome = take::put_back(&git, &saved, taking);
    let to = if outcome.is_ok() { UndoState::Dropping } else { UndoState::Saved };
    host.store.write(|tables| tables.move_undo_record(*id, UndoState::Restoring, to))?;
    let top = taking.checkout.display();
    outcome.map_err(|error| {
        let hint = advice![
            format!("those files must be in {top} as they were committed; then run "),
            Verb::Undo.with(id),
            format!(" again, or copy the edits from {}", path.display())
        ];
        error.hint(hint)
    })?;
    let copy = if host.record(*lane).is_ok() {
        format!("; the lane keeps its copy until {}", Verb::Remove.of(*lane))
    } else {
        String::new()
    };
    let outcome = Outcome::new(*lane, slug, Ending::Restored, format!("the edits are back in {top}{copy}"));
    Ok(Outcomes { lanes: vec![outcome], notices: Vec::new() })
}
