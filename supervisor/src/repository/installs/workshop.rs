//! The throwaway checkout in which `install` runs ahead of time. It is made as a lane is, but it has no databases, and
//! its repository only borrows the real one's objects.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use ccam_protocol::{Code, Environment, Error, Hook, Kind, Slug};
use ccam_state::{Record, Setup, StoredLane};

use crate::environment::{self, Resolved, include};
use crate::failure::{Context, Result, if_present};
use crate::git::{Git, checkout};
use crate::host::{Host, Ours, ours};
use crate::profile::Profile;
use crate::repository::spares::Held;
use crate::requester::Requester;

/// What to install, and for whom.
#[derive(Clone)]
pub struct Order {
    pub git_dir: PathBuf,
    /// The repository's main checkout, or its bare directory.
    pub repository: PathBuf,
    /// The checkout whose ignored files a lane gets.
    pub source: PathBuf,
    pub commit: String,
    pub requester: Requester,
}

pub(super) struct Workshop {
    pub git: Git,
    pub git_dir: PathBuf,
    pub profile: Profile,
    pub env: Environment,
}

/// The outermost files and folders that git does not track, whether or not it ignores them.
pub fn untracked(git: &Git) -> Result<BTreeSet<PathBuf>> {
    let paths = git.run(["ls-files", "-z", "--others", "--directory"]).paths()?;
    Ok(paths.iter().map(|path| path.components().collect()).collect())
}

impl Workshop {
    /// `None` if the commit has no trusted profile.
    pub fn open(host: &Host, order: &Order, spare: &Held) -> Result<Option<Self>> {
        let folder = Ours::workshop(&host.root, spare.id)?;
        let git_dir = spare.path().join("git");
        let git = check_out(order, &folder, &git_dir)?;
        let name = ours::workshop_name(&host.root, spare.id);
        let mut lane = StoredLane {
            host: format!("{name}.localhost"),
            source_repo: Some(order.repository.clone()),
            slot: Some(0),
            ..StoredLane::new(&name, &Slug::from_title(&name), Kind::Managed, folder.path().into(), 0)
        };
        let Some(profile) = Profile::find(&lane)? else { return Ok(None) };
        // The hook gets no port, but `lane.env` may name one.
        lane.ports = profile.keys.ports.iter().map(|port| (port.name.clone(), 0)).collect();
        let env_files = include::copy(&order.source, &git, &include::find(&git.at(&order.source))?)?.env_files;
        let seeded_from = Some(environment::checkout(&order.repository, &order.source).into());
        let setup = Setup { env_files, seeded_from, ..Setup::default() };
        let record = Record {
            lane,
            git_dir: Some(order.git_dir.clone()),
            owns_branch: false,
            setup,
            footing: Default::default(),
        };

        let resolve = || Resolved::of(host, &order.requester, &record, Some(&profile));
        let resolved = resolve()?;
        if !resolved.is_trusted {
            return Ok(None);
        }
        resolved.sync(&git, &profile.keys.env_files)?;
        let env = resolve()?.hook_environment(Hook::Install, &record.lane, &order.requester.env);
        Ok(Some(Self { git, git_dir, profile, env }))
    }

    pub fn check_no_submodules(&self) -> Result<()> {
        if self.git.dir().join(".gitmodules").exists() {
            return Err(Error::new(Code::Hook, "the project has submodules"));
        }
        Ok(())
    }
}

fn check_out(order: &Order, folder: &Ours, own_git_dir: &Path) -> Result<Git> {
    let (git, top) = (Git::find(&order.requester.env)?, folder.path());
    folder.delete()?;
    let format = if order.commit.len() > 40 { "--object-format=sha256" } else { "--object-format=sha1" };
    git.run(["init", "--quiet", "--template=", format, "--separate-git-dir"]).args([own_git_dir, top]).done()?;
    let (alternates, objects) = (own_git_dir.join("objects/info/alternates"), order.git_dir.join("objects"));
    fs::write(&alternates, objects.as_os_str().as_encoded_bytes()).at("write", &alternates)?;
    crate::files::create_private_dir(&own_git_dir.join("info"))?;
    crate::files::create_private_dir(&own_git_dir.join("hooks"))?;
    for name in ["shallow", "info/exclude"] {
        if_present(fs::copy(order.git_dir.join(name), own_git_dir.join(name))).at("copy", &order.git_dir.join(name))?;
    }
    checkout::fill(&git.on(&order.git_dir).elsewhere(top, &own_git_dir.join("index")), &order.commit)?;
    git.at(top).run(["update-ref", "--no-deref", "HEAD", &order.commit]).done()?;
    Ok(git.at(top))
}
