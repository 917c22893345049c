//! What a trial does in one of its lanes.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ccam_protocol::{Code, Error, Hook, Problem, ProblemKind};
use ccam_state::StoredLane;

use super::serving::look;
use super::sheet::{Sheet, error, warning, without_lane};
use super::watch::{self, Phase};
use crate::environment::catalog::Uncommitted;
use crate::failure::{Context, Result};
use crate::job::{Flaw, Job};
use crate::lane::hooks::Hooks;
use crate::lane::{addresses, last_error, setup};
use crate::profile::{FOLDER, Profile, pattern, trust};
use crate::stack::boot::boot;
use crate::undo::snapshot::Snapshot;
use crate::{files, git, host};

#[derive(Clone)]
pub enum Step {
    /// With the folder of the profile to try.
    SetUp(PathBuf),
    Serve,
    /// For the first lane, once the second runs too.
    LookAgain,
    Test,
}

pub fn run(job: &Job, step: Step, sheet: &mut Sheet) {
    let outcome = match step {
        Step::SetUp(profile) => set_up(job, &profile, sheet),
        Step::Serve => serve(job, sheet),
        Step::LookAgain => look(job, sheet),
        Step::Test => test(job, sheet),
    };
    let notices = std::mem::take(&mut *job.notices.lock());
    for (notice, flaw) in notices.into_iter().filter(|(notice, _)| notice.warning) {
        match flaw {
            Some(Flaw::NotMigrated(hook, refusal)) => sheet.problems.push(not_migrated(hook, &refusal)),
            // The trial looks for these itself.
            Some(Flaw::SidePort | Flaw::EmptyDatabase) => {}
            None => {
                let kind = Some(ProblemKind::Other);
                sheet.problems.push(Problem { message: without_lane(&notice.message), kind, ..Problem::default() });
            }
        }
    }
    if let Err(failure) = outcome {
        let dir = job.record().ok().and_then(|record| job.host.slot_dir(&record.lane));
        sheet.fail(failure, dir.and_then(|dir| last_error::read(&dir)?.hook));
    }
}

fn not_migrated(hook: Hook, refusal: &Error) -> Problem {
    let fix = match refusal.hint.as_ref().filter(|_| refusal.code == Code::Shared) {
        Some(hint) => hint.to_string(),
        None => "have it use a database that an env file names on this machine, or set DATABASE in profile.env; if it \
                 can reach no database of yours, set AUTO_MIGRATE=true there"
            .into(),
    };
    Problem { file: Some(format!("{hook}.sh")), ..error(ProblemKind::NotMigrated, without_lane(&refusal.message), fix) }
}

fn set_up(job: &Job, profile: &Path, sheet: &mut Sheet) -> Result<()> {
    let lane = job.usable_lane()?;
    sheet.top.clone_from(&lane.cwd);
    bring_profile(job, &lane, profile)?;
    let profile = Profile::require(&lane)?;
    watch::during(job, Phase::SettingUp, &mut sheet.seen, || setup::unasked(job, &mut Snapshot::not_needed(job)))?;

    sheet.is_migrated = job.record()?.setup.done.contains(&Hook::Migrate);
    let plan = addresses::resolve(job, Some(&profile))?.plan;
    let named = plan.iter().flat_map(|plan| &plan.sources.named).filter(|it| it.is_shared(&profile.keys.shared));
    sheet.shared = named.map(|it| it.mention.address.name.clone()).chain(profile.keys.shared.clone()).collect();
    Ok(())
}

/// The lane's own copy is the committed one, and the trial is of the one that the user is editing.
fn bring_profile(job: &Job, lane: &StoredLane, wanted: &Path) -> Result<()> {
    if Profile::locate(lane).map(|dir| trust::digest(&dir)).transpose()? == Some(trust::digest(wanted)?) {
        return Ok(());
    }
    let guarded = job.guard()?;
    let copy = guarded.path().join(FOLDER);
    files::create_dirs_inside(guarded.path(), FOLDER.as_ref())?;
    host::ours::delete_tree(&copy)?;
    for entry in walkdir::WalkDir::new(wanted).follow_links(true).into_iter().flatten() {
        let target = copy.join(entry.path().strip_prefix(wanted).unwrap_or(entry.path()));
        let made = if entry.file_type().is_dir() {
            fs::create_dir(&target)
        } else {
            fs::copy(entry.path(), &target).map(drop)
        };
        made.at("write", &target)?;
    }
    Ok(())
}

fn serve(job: &Job, sheet: &mut Sheet) -> Result<()> {
    let started = SystemTime::now();
    let booted =
        watch::during(job, Phase::Running, &mut sheet.seen, || boot(job, false, Some(&mut Snapshot::not_needed(job))));
    sheet.ports = job.record()?.lane.ports;
    if booted.is_err() {
        let services = job.host.stack(&job.record()?.lane).and_then(|stack| stack.services().ok()).unwrap_or_default();
        sheet.is_every_service_alive = services.iter().all(|service| service.alive);
    }
    booted?;
    look(job, sheet)?;
    note_files_named_by_settings(job, started, sheet)?;
    check_migrations(job, sheet)?;
    check_clean(job, sheet)
}

/// A file that is written and closed at once is rarely seen open, so the paths that env files name are checked by time.
fn note_files_named_by_settings(job: &Job, since: SystemTime, sheet: &mut Sheet) -> Result<()> {
    let plan = addresses::resolve_leniently(job)?.0.plan;
    let settings = plan.iter().flat_map(|plan| &plan.sources.files).flat_map(|file| &file.content.settings);
    let paths =
        settings.map(|(_, value)| Path::new(value)).filter(|path| path.is_absolute() && path.iter().count() > 2);
    let is_new = |path: &&Path| path.metadata().and_then(|found| found.modified()).is_ok_and(|time| time >= since);
    sheet.seen.written.extend(paths.filter(is_new).map(Path::to_owned));
    Ok(())
}

fn check_migrations(job: &Job, sheet: &mut Sheet) -> Result<()> {
    let is_known = sheet.problems.iter().any(|problem| problem.kind == Some(ProblemKind::NotMigrated));
    if is_known || job.data().empty_database()?.is_none() {
        return Ok(());
    }
    let tracked = job.git()?.at(&sheet.top).run(["ls-files", "-z"]).bytes()?;
    let migration = pattern(r"(?i)(^|/)(migrations?|db/migrate|alembic/versions|drizzle)/.*\d");
    let has_migrations = git::fields(&tracked).any(|path| migration.is_match(&String::from_utf8_lossy(path)));
    let fix = match sheet.is_migrated {
        true => "check that migrate.sh uses the database that the env files or DATABASE_URL name",
        false => "put the command that makes its tables in migrate.sh",
    };
    let problem = error(ProblemKind::NotMigrated, "the lane's database has no tables", fix);
    sheet.problems.push(Problem { error: has_migrations, ..problem });
    Ok(())
}

fn check_clean(job: &Job, sheet: &mut Sheet) -> Result<()> {
    let mut changed = Uncommitted::read(&job.git()?.at(&sheet.top))?.changed;
    changed.retain(|path| !path.starts_with(FOLDER));
    if !changed.is_empty() {
        let fact = format!("git shows changes in a lane that nobody has worked in: {}", files::named(changed.iter()));
        sheet.problems.push(warning(
            ProblemKind::LaneDirty,
            fact,
            "have git ignore those files, or commit them as the hooks leave them",
        ));
    }
    Ok(())
}

fn test(job: &Job, sheet: &mut Sheet) -> Result<()> {
    let lane = job.usable_lane()?;
    let hooks = Hooks::prepare(job, lane.clone(), Profile::require(&lane)?, false)?;
    watch::during(job, Phase::Running, &mut sheet.seen, || hooks.run(Hook::Test, &[]))?;
    check_clean(job, sheet)
}
