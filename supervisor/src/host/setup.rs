//! Changes what is stored of a lane's set-up.

use ccam_protocol::LaneId;
use ccam_state::Setup;

use super::Host;
use crate::failure::Result;

impl Host {
    /// Writes only if there is a change, and then in one transaction, since `env` runs beside the lane's other verbs.
    pub fn update_setup(&self, lane: LaneId, change: impl Fn(&mut Setup)) -> Result<()> {
        let changed = |before: Setup| {
            let mut setup = before.clone();
            change(&mut setup);
            (setup != before).then_some(setup)
        };
        if changed(self.record(lane)?.setup).is_some() {
            self.store.write(|tables| {
                let setup = tables.lane(lane)?.and_then(|record| changed(record.setup));
                setup.map(|setup| tables.set_setup(lane, &setup)).transpose()
            })?;
        }
        Ok(())
    }
}
