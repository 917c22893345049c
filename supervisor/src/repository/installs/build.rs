//! Runs `install` in the background, and keeps what it made.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use ccam_protocol::{Code, Error, Hook};
use ccam_state::{Content, Ready};
use walkdir::WalkDir;

use super::claim::Manifest;
use super::copy::{self, Entry, Kind, LISTING};
use super::in_git::InGit;
use super::relocate::Mentions;
use super::workshop::{Workshop, untracked};
use super::{Key, Order, stock};
use crate::failure::{Context, Result, internal};
use crate::git::Config;
use crate::host::{Host, Installing, Ours, now, ours};
use crate::process::{HookEnd, HookRun, Interrupt, at_low_priority};
use crate::repository::spares::{self, Held, INDEX, TREE, seal};
use crate::{fault, files};

/// What an install is taken to need before one of its repository has been measured.
const USUAL_BYTES: u64 = 1 << 30;

/// An install that lanes can already wait for. [`Self::run`] must follow.
pub struct Begun {
    order: Order,
    installing: Arc<Installing>,
}

/// Ends the wait of those lanes, even after a panic.
struct Announcement<'a>(&'a Host, &'a Begun);

impl Drop for Announcement<'_> {
    fn drop(&mut self) {
        self.0.spares.installing.lock().remove(&self.1.order.git_dir);
        self.1.installing.listeners.lock().clear();
    }
}

impl Begun {
    /// `None` if spares are off, the disk is short, or the repository has an install running.
    pub fn new(host: &Host, order: Order) -> Result<Option<Self>> {
        let bytes = stock::expected_bytes(host, &order.git_dir).unwrap_or(USUAL_BYTES);
        if host.settings()?.spares()? == 0 || !spares::has_room_for(host, bytes)? {
            return Ok(None);
        }
        let mut running = host.spares.installing.lock();
        if running.contains_key(&order.git_dir) || host.daemon.shutdown.has_begun() {
            return Ok(None);
        }
        let interrupt = Interrupt::new().to("make a pipe")?;
        let installing = Arc::new(Installing { key: Default::default(), interrupt, listeners: Default::default() });
        running.insert(order.git_dir.clone(), installing.clone());
        Ok(Some(Self { order, installing }))
    }

    pub fn run(self, host: &Host) -> Result<()> {
        let kept = {
            let _announcement = Announcement(host, &self);
            let _in_flight = host.daemon.shutdown.in_flight();
            self.keep(host)
        };
        let copied = kept.and_then(|key| key.map_or(Ok(()), |key| stock::copy(host, &self.order.git_dir, &key)));
        spares::retire(host, |_| false).and(copied)
    }

    /// Returns the key, unless there is nothing to install.
    fn keep(&self, host: &Host) -> Result<Option<Key>> {
        let (order, spare) = (&self.order, Held::new(host)?);
        let Some(workshop) = at_low_priority(|| Workshop::open(host, order, &spare))? else { return Ok(None) };
        let Some(key) = Key::of(&workshop.profile, &workshop.git, &order.requester.env)? else { return Ok(None) };
        if !stock::is_worth_trying(host, &order.git_dir, &key) {
            return Ok(Some(key));
        }
        let _ = self.installing.key.set(key.exact.clone());
        let (content, (sealed_at_ns, bytes)) = match at_low_priority(|| self.install(host, &workshop, &spare)) {
            Ok(sealed) => (Content::KeptInstall, sealed),
            Err(error) if error.code == Code::Interrupted => return Err(error),
            Err(error) => (Content::FailedInstall(error.message), (0, 0)),
        };
        if content != Content::KeptInstall {
            ours::delete_tree(&spare.path().join(TREE))?;
        }
        at_low_priority(|| Ours::workshop(&host.root, spare.id)?.delete())?;
        let (git_dir, recipe, commit) = (order.git_dir.clone(), key.exact.clone(), order.commit.clone());
        spare.stock(&Ready { git_dir, content, recipe, commit, sealed_at_ns, bytes, created_at: now() })?;
        Ok(Some(key))
    }

    /// Returns the time of the seal, and the size.
    fn install(&self, host: &Host, workshop: &Workshop, spare: &Held) -> Result<(i64, u64)> {
        workshop.check_no_submodules()?;
        let (top, tree) = (workshop.git.dir(), spare.path().join(TREE));
        let (before, config) = (untracked(&workshop.git)?, Config::read(&workshop.git)?);
        let started_ns = files::next_tick_ns();
        self.run_hook(host, workshop, spare)?;
        fault::checkpoint("install:ran")?;
        check_nothing_edited(workshop, &before, started_ns)?;

        let outputs = Vec::from_iter(untracked(&workshop.git)?.difference(&before).cloned());
        fs::create_dir(&tree).at("create", &tree)?;
        for output in &outputs {
            files::create_dirs_inside(&tree, output.parent().unwrap_or(output))?;
            fs::rename(top.join(output), tree.join(output)).at("move", &top.join(output))?;
        }
        let entries = list_and_unlink(&tree)?;
        let folder = top.file_name().unwrap_or_default().to_string_lossy();
        let mentions = Mentions::find(&tree, &entries, &ours::workshop_name(&host.root, spare.id), &folder)?;
        let in_git = InGit::since(&config, &workshop.git, &workshop.git_dir)?;
        copy::write_json(&spare.path().join(LISTING), &entries)?;
        copy::write_json(&spare.path().join(INDEX), &Manifest { outputs, mentions, in_git })?;
        let sealed_at_ns = seal::stamp(spare)?;
        let bytes = seal::size_if_untouched(spare.path(), sealed_at_ns, |_| {});
        Ok((sealed_at_ns, bytes.ok_or_else(|| internal("an install was changed while it was kept"))?))
    }

    fn run_hook(&self, host: &Host, workshop: &Workshop, spare: &Held) -> Result<()> {
        let (name, script) = (Hook::Install.to_string(), workshop.profile.require_script(Hook::Install)?);
        let run = HookRun {
            name: &name,
            script: &script,
            args: &[],
            cwd: workshop.git.dir(),
            env: &workshop.env,
            timeout: workshop.profile.keys.hook_timeout,
            restart_on_failure: false,
        };
        let mut relay = |line: &str| self.installing.listeners.lock().retain(|lane| lane.send(line.into()).is_ok());
        let stack = host.stack_of_spare(&spare.folder, spare.id);
        let end = stack.run_hook(run, &self.installing.interrupt, &mut relay).at("run", &script);
        stack.end_all(&[], &[], Duration::ZERO).to("end an install")?;
        let (code, how) = match end? {
            HookEnd::Exited(exit) if exit.success() => return Ok(()),
            HookEnd::Exited(exit) => (Code::Hook, format!("failed with {exit}")),
            HookEnd::TimedOut => (Code::Hook, "timed out".into()),
            HookEnd::Interrupted => (Code::Interrupted, "was interrupted".into()),
        };
        let log = spare.path().join(format!("{name}.log"));
        Err(Error::new(code, format!("it {how} in the background (see {})", log.display())))
    }
}

/// Only new files can be given to a lane.
fn check_nothing_edited(workshop: &Workshop, before: &BTreeSet<PathBuf>, started_ns: i64) -> Result<()> {
    let top = workshop.git.dir();
    let is_new = |path: &Path| path.symlink_metadata().ok().is_none_or(|it| files::changed_ns(&it) >= started_ns);
    let mut edited = workshop.git.run(["diff", "-z", "--name-only", "--no-renames", "HEAD", "--"]).paths()?;
    edited.extend(
        before
            .iter()
            .filter(|path| {
                WalkDir::new(top.join(path)).into_iter().any(|it| it.ok().is_none_or(|it| is_new(it.path())))
            })
            .cloned(),
    );
    if edited.is_empty() {
        return Ok(());
    }
    Err(Error::new(Code::Hook, format!("it changes {}", files::named(edited.iter()))))
}

/// A file with a second link may be edited through the installer's cache, so it gives way to a copy.
fn list_and_unlink(tree: &Path) -> Result<Vec<Entry>> {
    let (mut entries, unlinked) = (Vec::new(), tree.with_added_extension("file"));
    for entry in WalkDir::new(tree).sort_by_file_name() {
        let entry = entry.at("read", tree)?;
        let (full, found) = (entry.path(), entry.path().symlink_metadata().at("read", entry.path())?);
        let path = full.strip_prefix(tree).unwrap_or(full).to_owned();
        let kind = match found.file_type() {
            kind if kind.is_dir() => Kind::Folder,
            kind if kind.is_file() => Kind::File,
            kind if kind.is_symlink() => Kind::Link,
            _ => return Err(Error::new(Code::Hook, format!("{} is no plain file", path.display()))),
        };
        if kind == Kind::File && found.nlink() > 1 {
            copy::copy_entry(kind, full, &unlinked).and_then(|_| fs::rename(&unlinked, full)).at("copy", full)?;
        }
        entries.push(Entry { path, kind });
    }
    entries.sort_by_key(|entry| entry.kind);
    Ok(entries)
}
