//! Runs a profile's hooks in a lane, with the lane's variables.

use std::path::Path;
use std::time::Duration;

use ccam_protocol::{Code, Error, Event, Hook, Verb, advice};
use ccam_state::StoredLane;

use super::allocate::{self, Allocated};
use super::{last_error, log_tail};
use crate::environment::Resolved;
use crate::failure::{Context, Result};
use crate::host::{SlotDir, label};
use crate::job::{Job, Step};
use crate::process::{HookEnd, HookRun, Interrupt, Stack};
use crate::profile::{Profile, trust};

/// A lane that has all that its hooks need.
pub struct Hooks<'a> {
    job: &'a Job,
    pub lane: StoredLane,
    pub profile: Profile,
    pub dir: SlotDir,
    pub stack: Stack,
    pub resolved: Resolved,
    pub interrupt: Interrupt,
}

impl<'a> Hooks<'a> {
    pub fn prepare(job: &'a Job, lane: StoredLane, profile: Profile, is_down: bool) -> Result<Self> {
        let Allocated { lane, dir, resolved } =
            allocate::ports_and_variables(&job.host, &job.requester, &*job.registry, lane, Some(&profile), is_down)?;
        Ok(Self {
            job,
            stack: job.host.stack_in(&dir, lane.id),
            lane,
            profile,
            dir,
            resolved,
            interrupt: job.interrupt.clone(),
        })
    }

    /// A hook that the profile lacks succeeds.
    pub fn run(&self, hook: Hook, args: &[String]) -> Result<()> {
        self.run_within(hook, args, self.profile.keys.hook_timeout)
    }

    pub fn run_within(&self, hook: Hook, args: &[String], timeout: Duration) -> Result<()> {
        let Some(script) = self.profile.script(hook) else { return Ok(()) };
        trust::check_not_foreign(&self.job.host, &self.job.record()?)?;
        check_line_ends(&script)?;
        let (name, job) = (hook.to_string(), self.job);
        (job.report)(Step::Running(hook));
        job.progress(format!("running {name}"));
        let restart_on_failure = self.profile.keys.restart_on_failure;
        let run = HookRun {
            name: &name,
            script: &script,
            args,
            cwd: &self.lane.cwd,
            env: &self.resolved.hook_environment(hook, &self.lane, &job.requester.env),
            timeout,
            restart_on_failure,
        };
        let mut relay = |line: &str| job.emit(Event::LaneHookOutput { lane: job.lane, hook, line: line.into() });
        let failed = if hook == Hook::Health { Code::Unhealthy } else { Code::Hook };
        let see_log = advice![Verb::Logs.of(job.lane).with("--service").with(hook), " shows its output"];
        let (code, how, hint) = match self.stack.run_hook(run, &self.interrupt, &mut relay).at("run", &script)? {
            HookEnd::Exited(exit) if exit.success() => {
                if last_error::read(&self.dir).is_some_and(|last| last.hook == Some(hook)) {
                    last_error::clear(&self.dir);
                }
                return Ok(());
            }
            HookEnd::Exited(exit) => (failed, format!("failed with {exit}"), see_log),
            HookEnd::TimedOut => {
                (failed, format!("timed out after {} s", timeout.as_secs_f64()), overtime_hint(hook).into())
            }
            HookEnd::Interrupted => (Code::Interrupted, "was interrupted".into(), see_log),
        };
        let error = Error::new(code, format!("the {name} hook of {} {how}", label(&self.lane))).hint(hint);
        Err(last_error::keep(&self.dir, Some(hook), error.details(log_tail::evidence(&self.dir, &name))))
    }
}

fn overtime_hint(hook: Hook) -> &'static str {
    match hook {
        Hook::Boot => "boot.sh must return, so start servers with harness_spawn; or raise HOOK_TIMEOUT in profile.env",
        Hook::Health => "raise HEALTH_TIMEOUT in profile.env if it needs longer",
        _ => "raise HOOK_TIMEOUT in profile.env if it needs longer",
    }
}

/// Bash would take these for parts of words, and fail in ways that do not point here.
fn check_line_ends(script: &Path) -> Result<()> {
    let mut start = Vec::new();
    std::fs::File::open(script)
        .and_then(|file| std::io::Read::read_to_end(&mut std::io::Read::take(file, 64 << 10), &mut start))
        .at("read", script)?;
    let problem =
        if start.starts_with("\u{feff}".as_bytes()) || start.starts_with(b"\xff\xfe") || start.starts_with(b"\xfe\xff")
        {
            "starts with a byte-order mark"
        } else if start.split(|byte| *byte == b'\n').next().is_some_and(|line| line.contains(&b'\r')) {
            "has CRLF line ends"
        } else {
            return Ok(());
        };
    Err(Error::new(Code::BadProfile, format!("{} {problem}, which bash cannot read", script.display()))
        .hint("save it as plain UTF-8 with LF line ends; `*.sh text eol=lf` in .gitattributes keeps it so"))
}
