//! `profile init` and `profile check`, for the checkout that the caller is in.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use ccam_protocol::words::count;
use ccam_protocol::{Code, Details, Error, ProfileAction, ProfileChecked, ProfileMade, Reply, request};

use super::trust;
use crate::failure::{Context, Result, if_present};
use crate::files;
use crate::git::Git;
use crate::host::Host;
use crate::inspect::Checkout;
use crate::presets::{self, Project};
use crate::profile::check::{self, Surroundings};
use crate::profile::{FOLDER, Profile};
use crate::requester::Requester;

pub fn run(host: &Host, requester: &Requester, request: request::Profile) -> Result<Reply> {
    let here = requester.resolve(request.dir.as_deref())?;
    if !here.is_dir() {
        return Err(Error::new(Code::Io, format!("{} is not a folder", here.display())).hint("name a project's folder"));
    }
    let git = Git::find(&requester.env)?;
    // Any folder can be adopted, so one outside a repository can have a profile too.
    let checkout = Checkout::around(&git, &here).ok().flatten();
    let top = checkout.as_ref().map_or(here, |checkout| checkout.path.clone());
    let source = checkout.as_ref().map_or(top.clone(), |checkout| checkout.worktrees.main().path);
    let git = checkout.map(|_| git.at(&top));
    match request.action {
        ProfileAction::Init => init(host, &Project { top: &top, git: git.as_ref() }, &source).map(Reply::ProfileMade),
        ProfileAction::Check => {
            let dir = Profile::folder_in("this checkout", &top, Some(&source))?;
            let is_trusted = trust::is_granted(host, &source, &dir)?;
            let source = crate::seed::checkout(&source, &top);
            examine(&dir, &Surroundings { source, git: git.as_ref(), env: &requester.env, is_trusted })
        }
    }
}

fn init(host: &Host, project: &Project, source: &Path) -> Result<ProfileMade> {
    let dir = project.top.join(FOLDER);
    // Adding to files that are there already would also trust them unread.
    if if_present(fs::read_dir(&dir)).at("read", &dir)?.is_some_and(|mut entries| entries.next().is_some()) {
        return Err(Error::new(Code::Exists, format!("{} already holds a profile", dir.display()))
            .hint("check it with `ccamctl profile check`, or move it aside to start again"));
    }
    let mut draft = presets::detect(project);
    if draft.is_skeleton() {
        draft.warn("found no app to start, so this profile is a skeleton: fill in profile.env and boot.sh".into());
    }
    // Lanes look in their own folder and in the source, and never in each other.
    let is_linked = crate::seed::checkout(source, project.top) != project.top;
    if is_linked {
        draft.warn(format!(
            "other lanes get this profile only once it is merged; to give it to all of them now, move {} to {}",
            dir.display(),
            source.join(FOLDER).display()
        ));
    }
    let next = match (draft.is_skeleton(), is_linked) {
        (true, _) => "ccamctl profile check",
        (false, true) => "ccamctl up",
        (false, false) => "ccamctl add \"A title\" --up",
    };
    let (texts, mut written) = (draft.files(), Vec::new());
    files::create_dirs_inside(project.top, FOLDER.as_ref())?;
    let outcome = texts.iter().try_for_each(|(name, text)| {
        let path = dir.join(name);
        let mut file = File::create_new(&path).at("create", &path)?;
        written.push(name.clone());
        file.write_all(text.as_bytes()).at("write", &path)
    });
    // Half a profile would be in the way of the next try.
    outcome.inspect_err(|_| written.iter().for_each(|name| drop(fs::remove_file(dir.join(name)))))?;
    trust::grant(host, source, &dir)?;
    Ok(ProfileMade {
        dir,
        skeleton: draft.is_skeleton(),
        files: written,
        inferred: draft.inferred,
        notices: draft.notices,
        next: next.into(),
    })
}

fn examine(dir: &Path, around: &Surroundings) -> Result<Reply> {
    let problems = check::run(dir, around)?;
    match problems.iter().filter(|problem| problem.error).count() {
        0 => Ok(Reply::ProfileChecked(ProfileChecked { dir: dir.into(), trusted: around.is_trusted, problems })),
        errors => Err(Error::new(Code::BadProfile, format!("{} has {}", dir.display(), count(errors, "error")))
            .details(Details::Problems { problems })
            .hint("fix them, and check again")),
    }
}
