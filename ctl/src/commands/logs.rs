use ccam_protocol::{Event, LogLine, Logs, ask, request};

use super::LaneArg;
use crate::context::Context;
use crate::render::{Line, Tone, Ui};
use crate::result::Result;

const EXAMPLES: &str = "\
Examples:
  ccamctl logs fix-login --follow
  ccamctl logs --service bootstrap --tail 20";

/// Print the log of a lane's services, or of one service or hook
///
/// With --follow and --json, each line is an object: a `log` event.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    target: LaneArg,
    /// A service or a hook [default: every service]
    #[arg(long, short, value_name = "NAME")]
    service: Option<String>,
    /// Only the last N lines
    #[arg(long, short = 'n', value_name = "N")]
    tail: Option<u32>,
    /// Go on printing lines as they are written
    #[arg(long, short)]
    follow: bool,
}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        let Self { target: LaneArg { lane }, service, tail, follow } = self;
        if !follow {
            return cx.run(ask::logs(request::Logs { lane, service, tail, follow }), print);
        }
        // A `log` event names its lane by id, and the reply does not.
        let shown = cx.ask(ask::show(request::Show::brief(lane)))?;
        let id = shown.lane.id;
        let lane = Some(id.to_string());
        let ask = ask::logs(request::Logs { lane, service, tail, follow });
        let (reply, events) = cx.stream(ask.request.clone())?;
        let logs = ask.answer(reply)?;
        let tail = logs.lines.into_iter().map(|LogLine { service, line }| Ok(Event::Log { lane: id, service, line }));
        let events = events.take_while(|event| !matches!(event, Ok(Event::LaneRemoved { .. })));
        let mut services = logs.services;
        cx.ui.follow(tail.chain(events), |ui, event| {
            if let Event::Log { service, line, .. } = event {
                if !services.contains(service) {
                    services.push(service.clone());
                }
                print_line(ui, label_width(&services), service, line);
            }
        })
    }
}

fn print(ui: &mut Ui, logs: Logs) {
    let width = label_width(&logs.services);
    for LogLine { service, line } in &logs.lines {
        print_line(ui, width, service, line);
    }
}

/// Lines are labelled only when several logs are mixed.
fn label_width(services: &[String]) -> Option<usize> {
    services.iter().map(|name| name.chars().count()).max().filter(|_| services.len() > 1)
}

fn print_line(ui: &mut Ui, label_width: Option<usize>, service: &str, line: &str) {
    if let Some(width) = label_width {
        ui.out.write(&Line::toned(Tone::Dim, format!("{service:width$} | ")));
    }
    ui.out.data(line);
}
