use std::ffi::{OsStr, OsString};
use std::io;
use std::time::UNIX_EPOCH;

use ccam_protocol::{Agent, Environment, Root, Signal, Spool, settings};
use strum::IntoEnumIterator;

use super::one_of;
use crate::agent::briefing;
use crate::agent::payload::Payload;
use crate::context::Context;
use crate::result::Result;

const EXAMPLES: &str = "\
Examples:
  ccamctl agent-hook --agent claude";

/// With this much waiting for a daemon, events in the middle of a turn are dropped.
const MAX_SPOOL_FOR_WORK: u64 = 32 << 20;
const MAX_SPOOL: u64 = 40 << 20;

/// Record the hook payload on stdin; `agent install` makes an agent run this
///
/// It always exits 0, and waits for the daemon only at the start of a session.
#[derive(Debug, Default, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Whose payload it is [default: told from the payload]
    #[arg(long, value_parser = one_of(Agent::iter()))]
    agent: Option<Agent>,
    /// Use this LANES_ROOT
    #[arg(long, value_name = "DIR")]
    root: Option<OsString>,
    /// The agent is this process's parent, so its exit ends the session
    #[arg(long)]
    agent_is_parent: bool,
}

impl Args {
    /// Clap takes time to build, and its usage errors exit 2, which would block the agent.
    pub fn without_clap(args: &[OsString]) -> Option<Self> {
        let mut args = args.iter().skip(1);
        args.next().filter(|command| *command == crate::agent::hooks::OBSERVER)?;
        let mut parsed = Self::default();
        while let Some(arg) = args.next() {
            match arg.to_str() {
                Some("--agent") => parsed.agent = args.next().and_then(|name| name.to_str()?.parse().ok()),
                Some("--root") => parsed.root = args.next().cloned(),
                Some("--agent-is-parent") => parsed.agent_is_parent = true,
                Some("--help" | "-h") => return None,
                _ => {}
            }
        }
        Some(parsed)
    }

    pub fn run(self, cx: &mut Context) -> Result {
        self.run_silently(cx.env().clone());
        Ok(())
    }

    pub fn run_silently(self, env: Environment) {
        std::panic::set_hook(Box::new(|_| {}));
        let _ = std::panic::catch_unwind(|| self.record(env));
    }

    fn record(self, mut env: Environment) -> Option<()> {
        let at_ns = UNIX_EPOCH.elapsed().ok()?.as_nanos().try_into().ok()?;
        let Ok(payload) = Payload::read(io::stdin().lock()) else {
            // Or the agent's write would fail.
            return io::copy(&mut io::stdin(), &mut io::sink()).ok().map(drop);
        };
        let agent = self.agent.unwrap_or_else(|| payload.likely_agent());
        let pid = match agent {
            _ if self.agent_is_parent => Some(nix::unistd::getppid().as_raw()),
            Agent::Claude => env.get(OsStr::new("CLAUDE_PID")).and_then(|pid| pid.to_str()?.parse().ok()),
            Agent::Codex => None,
        };
        let report = payload.into_report(agent, pid, at_ns)?;
        env.extend(self.root.map(|root| (settings::ROOT.into(), root)));
        let root = Root::locate(&env).ok().filter(|root| root.state_dir().is_dir())?;
        let spool = Spool::of_hooks(&root);
        let limit = if report.signal == Signal::Working { MAX_SPOOL_FOR_WORK } else { MAX_SPOOL };
        let _ = spool.append(&[&report], limit);
        spool.ring();
        if report.event == "SessionStart" {
            briefing::give(&env, agent, report.cwd);
        }
        Some(())
    }
}
