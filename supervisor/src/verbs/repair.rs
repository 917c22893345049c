//! `repair`: reconnects lanes and undo records after their repository or the root has moved, and remakes a missing folder.
//!
//! A worktree and its admin folder name each other. One of the two names is rewritten only if the other still fits.

use std::path::{Path, PathBuf};

use ccam_protocol::words::count;
use ccam_protocol::{Code, Error, Kind, Notice, Reply, Root, Status, Verb, advice};
use ccam_state::{Record, Summary, UndoState};

use crate::failure::{Context, Result};
use crate::files;
use crate::git::refs::{self, head_ref};
use crate::git::worktrees::{self, Start, Worktrees};
use crate::git::{Git, Location, checkout, submodules};
use crate::host::{Host, label};
use crate::job::Job;
use crate::lane::{addresses, setup};
use crate::requester::Requester;
use crate::turns::Subject;
use crate::undo::record::{MANIFEST, Saved};

/// The repository that the caller named or stands in, which may be one that has moved.
#[derive(Clone)]
pub struct Found {
    git_dir: PathBuf,
    main: PathBuf,
}

impl Found {
    pub fn at(requester: &Requester, folder: Option<&Path>) -> Result<Option<Self>> {
        let find = || {
            let git = Git::find(&requester.env)?.at(&requester.resolve(folder)?);
            let git_dir = Location::of(&git)?.git_dir;
            Ok(Self { git_dir, main: Worktrees::read(&git)?.with_main_checkout(&git)?.main().path })
        };
        if folder.is_some() { find().map(Some) } else { Ok(find().ok()) }
    }
}

pub fn run(job: &Job, found: Option<&Found>) -> Result<Reply> {
    let record = job.record()?;
    if record.lane.kind == Kind::Managed && record.lane.status != Status::Failed {
        let moved = reconnect(job, record, found)?;
        let is_missing = files::lstat(&job.record()?.lane.cwd)?.is_none();
        if is_missing {
            remake(job)?;
        }
        if moved || is_missing {
            job.warn(setup::without_hooks(job).err().map(|failure| failure.message));
            job.host.publish_lane(job.lane)?;
        }
        job.guard()?;
    } else if record.lane.kind == Kind::Adopted {
        let is_lost = !record.lane.cwd.is_dir() || record.git_dir.as_ref().is_some_and(|dir| !dir.is_dir());
        job.warn(is_lost.then(|| {
            format!(
                "{} is adopted, so its files are not ours to change: if it is a linked worktree, run `git \
             worktree repair` on it; then run {}, and adopt it again where it is now",
                label(&record.lane),
                Verb::Forget.of(job.lane)
            )
        }));
    }
    Ok(Reply::Repaired { notices: job.take_notices() })
}

/// True if anything had moved.
fn reconnect(job: &Job, former: Record, found: Option<&Found>) -> Result<bool> {
    let (root, name) = (job.host.root.path(), label(&former.lane));
    let mut record = former.clone();
    if !former.lane.cwd.starts_with(root) && files::lstat(&former.lane.cwd)?.is_none() {
        record.lane.cwd = root.join(former.lane.cwd.file_name().unwrap_or_default());
    }
    let mut git_dir = former.git_dir.clone().unwrap_or_default();
    if !git_dir.is_dir() {
        let lists_it = |it: &&Found| worktrees::admin_dir(&it.git_dir, &former.lane.cwd).is_ok_and(|it| it.is_some());
        let Some(found) = found.filter(lists_it) else {
            return Err(Error::new(
                Code::NotWorktree,
                format!("the repository of {name} is no longer at {}", git_dir.display()),
            )
            .hint(advice!["run ", Verb::Repair, " where it is now, or name that place with --repo"]));
        };
        git_dir.clone_from(&found.git_dir);
        record.lane.source_repo = Some(found.main.clone());
        record.git_dir = Some(git_dir.clone());
    }
    if record == former {
        return Ok(false);
    }
    let top = &record.lane.cwd;
    // A daemon that died in an earlier repair may have rewritten the link already.
    let admin_dir = worktrees::admin_dir(&git_dir, &former.lane.cwd)?.or(worktrees::admin_dir(&git_dir, top)?);
    if let Some(admin_dir) = admin_dir {
        if top.exists() && worktrees::named_in(top).is_none_or(|named| named.file_name() != admin_dir.file_name()) {
            return Err(Error::new(Code::NotWorktree, format!("{} is not the worktree of {name}", top.display()))
                .hint("move that folder aside, and repair again"));
        }
        let _turn = job.registry.take_turn(&git_dir, Subject::Refs)?;
        link(top, &admin_dir)?;
        reconnect_submodules(&job.git()?, top, &admin_dir)?;
    }
    job.write(|tables| {
        if let (Some(from), Some(to)) = (&former.lane.source_repo, &record.lane.source_repo) {
            tables.move_trust(from, to)?;
        }
        tables.set_places(&record)
    })?;
    job.note(format!("reconnected {name}, at {}, to {}", top.display(), git_dir.display()));
    Ok(true)
}

fn link(top: &Path, admin_dir: &Path) -> Result<()> {
    let (pointer, back) = (top.join(".git"), admin_dir.join("gitdir"));
    if top.is_dir() {
        std::fs::write(&pointer, format!("gitdir: {}\n", admin_dir.display())).at("write", &pointer)?;
    }
    std::fs::write(&back, format!("{}\n", pointer.display())).at("write", &back)
}

/// Each names its clone by a path that leads through the repository's old place.
fn reconnect_submodules(git: &Git, top: &Path, admin_dir: &Path) -> Result<()> {
    if !top.join(".gitmodules").is_file() {
        return Ok(());
    }
    let clones = submodules::clones(admin_dir);
    for entry in walkdir::WalkDir::new(top).min_depth(1).into_iter().flatten().filter(|it| it.file_type().is_dir()) {
        let named = worktrees::named_in(entry.path());
        let fitting = clones.iter().filter(|clone| named.as_ref().is_some_and(|named| named.ends_with(clone)));
        if let Some(clone) = fitting.max_by_key(|clone| clone.as_os_str().len()) {
            submodules::reconnect(git, entry.path(), &admin_dir.join(clone))?;
        }
    }
    Ok(())
}

/// From the index if git still has the lane's, so that staged work comes back too; otherwise from its branch.
fn remake(job: &Job) -> Result<()> {
    let lane = job.guard()?;
    let (repo, git_dir, top) = (&lane.checkout().repo, &lane.checkout().git_dir, lane.path());
    let branch = lane.lane().own_branch.as_deref().unwrap_or_default();
    if let Some(admin_dir) = &lane.checkout().admin_dir {
        std::fs::create_dir(top).at("create", top)?;
        link(top, admin_dir)?;
        checkout::fill_from_index(&repo.at(top))?;
    } else if refs::commit_of(repo, &head_ref(branch))?.is_some() {
        let turn = job.registry.take_turn(git_dir, Subject::Refs)?;
        worktrees::register(repo, top, Start::Branch(branch))?;
        drop(turn);
        worktrees::named_in(top).map(|admin_dir| worktrees::share_keys(git_dir, &admin_dir)).transpose()?;
        checkout::fill(&repo.at(top), "HEAD")?;
    } else {
        return Err(Error::new(
            Code::BadBase,
            format!("{} has lost its folder and its branch, {branch}", label(lane.lane())),
        )
        .hint(advice!["make that branch again, or run ", Verb::Remove.of(job.lane)]));
    }
    worktrees::named_in(top).map(|admin_dir| checkout::stamp(&admin_dir)).transpose()?;
    let source = lane.lane().source_repo.as_deref();
    job.warn(submodules::populate(&repo.at(top), source));
    source.map(|source| addresses::copy_included(job, source)).transpose()?;
    job.host.update_setup(job.lane, |setup| {
        setup.done.retain(|hook| !hook.prepares_files());
        setup.installed = None;
    })?;
    job.note(format!(
        "{} was made again from its commits; {} installs and starts it",
        label(lane.lane()),
        Verb::Up.of(job.lane)
    ));
    Ok(())
}

/// Points each record whose repository is gone at `found`, if that has the commit which the lane was based on.
pub fn records(host: &Host, requester: &Requester, found: &Found) -> Result<Vec<Notice>> {
    let git = Git::find(&requester.env)?.on(&found.git_dir);
    let mut reconnected = 0;
    for (id, summary) in host.store.read(|tables| tables.undo_records(UndoState::Saved))? {
        let Some(Saved { folder, mut manifest, .. }) =
            Saved::open(&host.root, id).ok().filter(|_| !summary.git_dir.is_dir())
        else {
            continue;
        };
        if refs::commit_of(&git, manifest.base.as_ref().unwrap_or(&manifest.start))?.is_none() {
            continue;
        }
        let former = manifest.record.lane.source_repo.replace(Root::real_path(&found.main));
        manifest.record.git_dir = Some(found.git_dir.clone());
        files::write_durably(&folder.join(MANIFEST), &serde_json::to_vec_pretty(&manifest).to("describe the record")?)?;
        host.store.write(|tables| {
            former.map(|former| tables.move_trust(&former, &found.main)).transpose()?;
            tables.describe_undo_record(id, &Summary { git_dir: found.git_dir.clone(), ..summary })
        })?;
        reconnected += 1;
    }
    let message = format!("reconnected {} to {}", count(reconnected, "undo record"), found.main.display());
    Ok(Vec::from_iter((reconnected > 0).then_some(Notice { warning: false, message })))
}
