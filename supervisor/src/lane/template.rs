//! Keeps what `migrate` and `seed` made, so that the next lane with the same inputs starts from a copy.

use std::ffi::OsString;
use std::path::Path;

use ccam_protocol::Hook;
use ccam_state::StoredLane;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::environment::Resolved;
use crate::environment::catalog::Uncommitted;
use crate::failure::Result;
use crate::files;
use crate::git::Git;
use crate::job::Job;
use crate::profile::{Profile, pattern, read_text, trust};
use crate::repository::installs;

/// Folders in which frameworks leave files that no row refers to.
const SCRATCH: [&str; 5] = ["log", "logs", "tmp", "cache", "_build"];

/// All that decides what the two hooks put in a database.
pub struct Key {
    pub digest: String,
    of_inputs: String,
}

/// Packages bring migrations of their own, so the install's inputs count too.
fn of_inputs(profile: &Profile, git: &Git) -> Result<Option<String>> {
    let Some(migrations) = profile.keys.migrate_inputs.digest(git)? else { return Ok(None) };
    let packages = profile.keys.install_inputs.digest(git)?.unwrap_or_default();
    Ok(Some([migrations, packages, trust::digest(&profile.dir)?].concat()))
}

/// The caller's variables that the two hooks name, but for those that say where the caller is.
fn variables_of_hooks<'a>(job: &'a Job, profile: &Profile, resolved: &Resolved) -> Vec<(&'a OsString, &'a OsString)> {
    let scripts = [Hook::Migrate, Hook::Seed].into_iter().filter_map(|hook| read_text(&profile.script(hook)?).ok()?);
    let (text, replaced) = (String::from_iter(scripts), resolved.exported());
    let named = Vec::from_iter(pattern(r"\$\{?(\w+)").captures_iter(&text).map(|found| found[1].to_owned()));
    let counts = |name: &str| {
        named.iter().any(|it| it == name) && !["PATH", "PWD"].contains(&name) && !replaced.contains_key(name)
    };
    job.requester.env.iter().filter(|(name, _)| name.to_str().is_some_and(counts)).collect()
}

impl Key {
    /// `None` without `MIGRATE_INPUTS`, with `DB_TEMPLATE`, whose content may change at any time, and in a trial.
    pub fn of(job: &Job, profile: &Profile, resolved: &Resolved) -> Result<Option<Self>> {
        let (keys, record) = (&profile.keys, job.record()?);
        let is_usable = resolved.is_trusted && keys.db_template.is_none() && !record.setup.is_for_trial;
        if keys.migrate_inputs.is_empty() || profile.script(Hook::Migrate).is_none() || !is_usable {
            return Ok(None);
        }
        let Some(of_inputs) = of_inputs(profile, &job.git()?.at(&record.lane.cwd))? else {
            job.warn(["MIGRATE_INPUTS names no file, so nothing is kept; correct it in profile.env".into()]);
            return Ok(None);
        };
        let settings = (resolved.common_settings(&record.lane), variables_of_hooks(job, profile, resolved));
        let facts = (trust::repository_of(&record.lane), &of_inputs, settings);
        Ok(Some(Self { digest: hex::encode(Sha256::digest(format!("{facts:?}"))), of_inputs }))
    }
}

/// For a lane that is about to be set up. A reset keeps the packages, and an edit to them must reach no template.
pub fn may_have_edited_packages(job: &Job, lane: &StoredLane) -> bool {
    let untracked = job.git().and_then(|git| installs::untracked(&git.at(&lane.cwd)));
    untracked
        .ok()
        .is_none_or(|paths| paths.iter().any(|path| files::is_cache(&lane.cwd.join(path)) || path.ends_with("vendor")))
}

fn own_addresses(lane: &StoredLane) -> Vec<String> {
    let local = |port: &u16| ["localhost", "127.0.0.1"].map(|host| format!("{host}:{port}"));
    lane.ports.values().flat_map(local).chain([lane.host.clone(), lane.cwd.to_string_lossy().into()]).collect()
}

/// The lane's databases were empty when `migrate` began.
pub struct Watch {
    key: Key,
    started_ns: i64,
}

impl Watch {
    pub fn begin(job: &Job, key: Key) -> Option<Self> {
        job.data().empty_database().ok()??;
        Some(Self { key, started_ns: files::next_tick_ns() })
    }

    /// A failure only costs the next lane time.
    pub fn keep(self, job: &Job, lane: &StoredLane, profile: &Profile, resolved: &Resolved) {
        let outcome = self.obstacle(job, lane, profile, resolved).and_then(|obstacle| match obstacle {
            None => job.data().keep_templates(trust::repository_of(lane), &self.key.digest).map(|()| None),
            found => Ok(found),
        });
        if let Some(reason) = outcome.unwrap_or_else(|error| Some(error.message)) {
            job.note(format!("each lane is migrated anew and none from a copy, since {reason}"));
        }
    }

    /// What a lane that got only the SQL databases would lack.
    fn obstacle(&self, job: &Job, lane: &StoredLane, profile: &Profile, resolved: &Resolved) -> Result<Option<String>> {
        let has_other_data = resolved.plan.as_ref().is_some_and(|plan| plan.has_database_in_stack())
            || !job.record()?.setup.written.mongo.is_empty()
            || job.data().has_redis_keys()?;
        Ok(if of_inputs(profile, &job.git()?.at(&lane.cwd))?.as_ref() != Some(&self.key.of_inputs) {
            Some("its inputs changed during the set-up".into())
        } else if has_other_data {
            Some("migrate or seed may have filled a database that cannot be copied".into())
        } else if let Some(table) = job.data().table_with(&own_addresses(lane))? {
            Some(format!("the table {table} holds the lane's own address or path"))
        } else {
            self.written_file(job, &lane.cwd)?.map(|file| format!("migrate or seed wrote {file}"))
        })
    }

    fn written_file(&self, job: &Job, top: &Path) -> Result<Option<String>> {
        let git = job.git()?.at(top);
        let is_scratch = |path: &Path| {
            files::is_cache(path)
                || SCRATCH.iter().any(|name| path.ends_with(name))
                || path.extension().is_some_and(|ending| ending == "log")
        };
        let starts = installs::untracked(&git)?.into_iter().chain(Uncommitted::read(&git)?.changed);
        let starts = starts.filter(|path| !path.ancestors().any(|it| it != Path::new("") && is_scratch(&top.join(it))));
        let walk =
            |start| WalkDir::new(top.join(start)).into_iter().filter_entry(|it| !is_scratch(it.path())).flatten();
        let is_new = |found: std::fs::Metadata| !found.is_dir() && files::changed_ns(&found) >= self.started_ns;
        let written = starts.flat_map(walk).find(|entry| entry.path().symlink_metadata().is_ok_and(is_new));
        Ok(written.map(|entry| entry.path().strip_prefix(top).unwrap_or(entry.path()).display().to_string()))
    }
}
