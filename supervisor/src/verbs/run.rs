//! `run`: records the caller as one of the lane's runs, and tells it where and with what to start its command.
//!
//! `ccamctl` then becomes that command, so the terminal, signals and exit status need no passing on.

use std::path::PathBuf;

use ccam_protocol::{Code, Error, LaneId, Launch, Notice, StackState, Verb, advice};
use ccam_state::StoredLane;

use super::env;
use crate::agents::runs;
use crate::failure::{Context, Result};
use crate::files;
use crate::host::{Host, SlotDir};
use crate::job::Registry;
use crate::requester::Requester;

pub fn run(
    host: &Host,
    requester: &Requester,
    registry: &dyn Registry,
    id: LaneId,
    stack: StackState,
) -> Result<Launch> {
    let (variables, mut notices) = env::run(host, requester, registry, id, false)?;
    if host.record(id)?.setup.is_foreign {
        let message = format!("lane {id} is on someone else's commits, and this command may run their code");
        notices.push(Notice { warning: true, message });
    }
    let StoredLane { cwd, slot, .. } = host.lane(id)?;
    let caller = requester.identity().ok_or_else(|| {
        Error::new(Code::Io, "the daemon cannot see the calling process")
            .hint(advice!["run it in the daemon's container, or use ", Verb::Env])
    })?;
    let dir = SlotDir::of(&host.root, slot.unwrap_or_default());
    notices.extend(unfinished_setup(id, stack).map(|message| Notice { warning: true, message }));
    files::create_private_dir(&dir.runs())?;
    let ended: Vec<PathBuf> =
        runs::recorded(&dir).into_iter().filter(|(_, run)| !run.is_alive()).map(|(path, _)| path).collect();
    ended.iter().try_for_each(|path| files::remove_file(path))?;
    files::write_private(
        &dir.runs().join(format!("{}.json", caller.pid)),
        &serde_json::to_vec(&caller).to("record the run")?,
    )?;
    // Someone in a subfolder of the lane means to run it there.
    let here = requester.resolve(None).ok().filter(|here| here.starts_with(&cwd) && here.is_dir());
    Ok(Launch { cwd: here.unwrap_or(cwd), unset: requester.dropped.to_vec(), variables, notices })
}

fn unfinished_setup(id: LaneId, stack: StackState) -> Option<String> {
    let (fact, way_out) = match stack {
        StackState::Installing => ("is still running", format!("{} follows it", Verb::Events.of(id))),
        StackState::Failed => {
            ("failed", format!("{} says how, and {} tries again", Verb::Show.of(id), Verb::Up.of(id)))
        }
        _ => return None,
    };
    Some(format!("the set-up of lane {id} {fact}, so its dependencies or data may be missing; {way_out}"))
}
