//! An event in one line.

use ccam_protocol::{Event, words};

use super::{Line, Tone, lane, runtime, text};

pub fn line(event: &Event) -> Line {
    let subject = event.lane().map(|id| Line::toned(Tone::Dim, format!("lane {id}  "))).unwrap_or_default();
    match event {
        Event::LaneUpdate { lane } => {
            let stage = lane.stage.as_ref().map(|stage| format!(", at stage {stage}")).unwrap_or_default();
            subject.plain(format!("{} is ", lane.slug)).then(lane::status(lane.status)).plain(stage)
        }
        Event::LaneRemoved { .. } => subject.plain("removed"),
        Event::LaneStack { stack, .. } => subject.plain("stack is ").then(lane::stack(*stack)),
        Event::ServiceExit { service, exit_status, .. } => {
            subject.plain(service).plain(" ").then(runtime::exited(*exit_status))
        }
        Event::LaneHookOutput { hook, line, .. } => subject.then(text::quoted(&hook.to_string(), line)),
        Event::Log { service, line, .. } => subject.then(text::quoted(service, line)),
        Event::Progress { message, .. } | Event::Note { message, .. } => subject.plain(message),
        Event::GitChanged {} => subject.plain("files or refs have changed"),
        Event::Lagged { missed } => Line::toned(Tone::Caution, "warning:")
            .plain(format!(" fell behind, and missed {}", words::count(*missed, "line"))),
    }
}
