use ccam_protocol::request::Empty;
use ccam_protocol::{DaemonStatus, ask};

use crate::context::Context;
use crate::render::{Line, Ui, table, units};
use crate::result::Result;
use crate::{client, launch};

const EXAMPLES: &str = "\
Examples:
  ccamctl daemon status
  ccamctl daemon restart";

/// Start, stop or look at the daemon
///
/// Other commands start it when they need it. Stacks keep running while it is away.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

impl Args {
    pub fn run(self, cx: &mut Context) -> Result {
        let site = cx.site()?;
        let request = ask::daemon(Empty {});
        match self.action {
            Action::Start => cx.run(request, print),
            Action::Restart => {
                launch::restart(&site)?;
                cx.run(request, print)
            }
            Action::Status => {
                let reply = client::call_if_running(&site, &cx.prepare(request.request.clone()))?;
                cx.ui.answer(&request, reply, print)
            }
            Action::Stop => {
                let pid = launch::stop(&site)?;
                cx.ui.answer_with(serde_json::json!({ "was_running": pid.is_some(), "pid": pid }), |ui| {
                    ui.out.line(Line::from(match pid {
                        Some(pid) => format!("Stopped the daemon (pid {pid}). Stacks keep running."),
                        None => "No daemon was running.".into(),
                    }));
                });
                Ok(())
            }
        }
    }
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Start the daemon unless it is running, and show its status
    #[command(after_help = "Examples:\n  ccamctl daemon start")]
    Start,
    /// Stop the daemon, once running operations have had a moment to finish
    #[command(after_help = "Examples:\n  ccamctl daemon stop")]
    Stop,
    /// Stop the daemon and start it again, as after an upgrade or a change of settings
    #[command(after_help = "Examples:\n  ccamctl daemon restart")]
    Restart,
    /// Show the daemon's pid and socket, without starting one
    #[command(after_help = "Examples:\n  ccamctl daemon status --json")]
    Status,
}

fn print(ui: &mut Ui, status: DaemonStatus) {
    ui.out.lines(table::fields([
        ("pid", Line::from(status.pid.to_string())),
        ("socket", Line::from(status.socket.as_path())),
        ("root", Line::from(status.root.as_path())),
        ("version", Line::from(format!("{} (protocol {})", status.version, status.protocol))),
        ("started", Line::from(units::relative(status.started_at, ui.now))),
        ("lanes", Line::from(status.lanes.to_string())),
        ("spares", Line::from(status.spares.to_string())),
        ("installs", Line::from(status.spare_installs.to_string())),
        ("templates", Line::from(status.templates.to_string())),
        ("their size", Line::from(units::size(status.spare_bytes + status.template_bytes))),
    ]));
}
