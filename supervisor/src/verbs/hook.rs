//! `hook`: runs one of a profile's scripts. Every other verb that runs one comes through here.

use ccam_protocol::{Code, Error, Hook, HookRan, Reply};
use strum::IntoEnumIterator;

use crate::failure::Result;
use crate::job::Job;
use crate::lane::hooks::Hooks;
use crate::lane::setup;
use crate::profile::Profile;

pub fn parse(name: &str) -> Result<Hook> {
    name.parse().map_err(|_| {
        let all: Vec<_> = Hook::iter().map(|hook| hook.to_string()).collect();
        Error::new(Code::NoHook, format!("'{name}' is not a hook")).hint(format!("the hooks are: {}", all.join(", ")))
    })
}

pub fn run(job: &Job, hook: Hook, args: &[String]) -> Result<Reply> {
    let lane = job.usable_lane()?;
    let profile = Profile::require(&lane)?;
    profile.require_script(hook)?;
    let mut hooks = Hooks::prepare(job, lane, profile, false)?;
    if Hook::SETUP.contains(&hook) {
        setup::run_step(job, &mut hooks, hook, args)?;
    } else {
        hooks.run(hook, args)?;
    }
    Ok(Reply::Hook(HookRan { lane: job.lane, hook, log: hooks.dir.log(&hook.to_string()) }))
}
