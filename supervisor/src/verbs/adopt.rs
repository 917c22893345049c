//! `adopt`: a lane on a folder that the user already has. Nothing is written in it.

use ccam_protocol::{Code, Error, Kind, Slug, Verb, advice, request};
use ccam_state::{Record, StoredLane};

use crate::failure::Result;
use crate::git::base::Wanted;
use crate::git::refs::Refs;
use crate::git::{Config, Git};
use crate::host::{Host, label};
use crate::job::Admission;
use crate::lane::row;
use crate::requester::Requester;
use crate::worktree::Checkout;

pub fn admission(host: &Host, requester: &Requester, request: request::Adopt) -> Result<Admission<()>> {
    let dir = requester.resolve(request.dir.as_deref())?;
    let refuse = |problem: &str| {
        Err(Error::new(Code::Io, format!("{} {problem}", dir.display())).hint("name the folder of a project"))
    };
    if !dir.is_dir() {
        return refuse("is not a folder");
    } else if dir.starts_with(host.root.state_dir()) {
        return refuse("is part of the daemon's own state");
    } else if dir.to_str().is_none() {
        return refuse("is not valid UTF-8");
    }
    let name = dir.file_name().map_or("root".into(), |name| name.to_string_lossy().into_owned());
    let title = request.title.as_deref().map(row::title).transpose()?.unwrap_or(&name);
    let mut record = Record {
        lane: row::new_lane(title, &Slug::from_title(title), Kind::Adopted, dir),
        git_dir: None,
        owns_branch: false,
        setup: Default::default(),
        footing: Default::default(),
    };
    // Any folder can be a lane; one in a repository also has a branch and counts.
    if let Ok(Some(checkout)) = Git::find(&requester.env).and_then(|git| Checkout::around(&git, &record.lane.cwd)) {
        let (git, main) =
            (&checkout.repo, checkout.worktrees.with_main_checkout(&checkout.repo.at(&checkout.path))?.main());
        let base = Config::read(git).and_then(|config| {
            let refs = Refs::read(git, &Wanted::Default.patterns())?;
            Wanted::Default.resolve(git, &config, &refs, &main)
        });
        let (adopted_on, base_branch) = (checkout.worktree.branch, base.ok().map(|base| base.name));
        record.lane = StoredLane { adopted_on, base_branch, source_repo: Some(main.path), ..record.lane };
        record.git_dir = checkout.admin_dir;
    }
    Ok(Box::new(move |host| {
        let lanes: Vec<StoredLane> = host.records()?.into_iter().map(|record| record.lane).collect();
        if let Some(lane) = lanes.iter().find(|lane| lane.cwd == record.lane.cwd) {
            return Err(Error::new(Code::Exists, format!("{} is already {}", lane.cwd.display(), label(lane)))
                .hint(advice![Verb::Show.of(lane.id), " describes it"]));
        }
        let free = record.lane.slug.variants().find(|slug| lanes.iter().all(|lane| lane.slug != *slug));
        record.lane.slug = free.unwrap_or(record.lane.slug);
        Ok((host.store.write(|tables| tables.insert_lane(None, &record))?, ()))
    }))
}
