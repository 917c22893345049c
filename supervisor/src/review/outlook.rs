//! One lane against its base. Each step is taken again only if what it depends on has changed.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use ccam_protocol::Kind;
use ccam_state::Record;
use sha2::{Digest, Sha256};

use crate::failure::Result;
use crate::git::standing::Standing;
use crate::git::trees::{self, Difference};
use crate::git::{Git, ObjectsApart};
use crate::host::Host;
use crate::host::counts::{Content, Outlook, Uncommitted};
use crate::worktree::content::{IndexCopy, LargeFiles};
use crate::worktree::counts::Counted;
use crate::worktree::{Checkout, footing};

/// Both are absent before the first commit. The outlook also needs a base that shares the lane's history.
type Findings = (Option<Arc<Content>>, Option<Arc<Outlook>>);

pub fn of(
    host: &Host,
    record: &Record,
    checkout: &Checkout,
    Counted { uncommitted, base, .. }: &Counted,
) -> Result<Findings> {
    let Some(head) = &checkout.worktree.head else { return Ok((None, None)) };
    let remembered = host.counts.of(record.lane.id);
    let mut remembered = remembered.lock();

    let content = match remembered.content.take() {
        Some((scan, content)) if Arc::ptr_eq(&scan, uncommitted) => content,
        former => {
            let fresh = content_of(host, checkout, head, uncommitted)?;
            let is_same =
                |former: &Arc<Content>| (&former.tree, former.is_committed) == (&fresh.tree, fresh.is_committed);
            former.map(|(_, content)| content).filter(is_same).unwrap_or_else(|| fresh.into())
        }
    };
    remembered.content = Some((uncommitted.clone(), content.clone()));

    let Some(base) = base else { return Ok((Some(content), None)) };
    let past = footing::past(record, base);
    let key = format!("{head} {} {past:?}", base.commit);
    let standing = match remembered.standing.take() {
        Some((former, standing)) if former == key => standing,
        _ => Standing::of(&checkout.repo, head, &base.commit, past)?.map(Arc::new),
    };
    remembered.standing = Some((key, standing.clone()));

    let Some(standing) = standing else { return Ok((Some(content), None)) };
    let outlook = match remembered.outlook.take() {
        Some(it) if Arc::ptr_eq(&it.content, &content) && Arc::ptr_eq(&it.standing, &standing) => it,
        _ => foresee(record, checkout, content.clone(), standing)?.into(),
    };
    remembered.outlook = Some(outlook.clone());
    Ok((Some(content), Some(outlook)))
}

fn content_of(host: &Host, checkout: &Checkout, head: &str, uncommitted: &Uncommitted) -> Result<Content> {
    let objects = ObjectsApart::new(&host.scratch_dir(), &checkout.git_dir, [])?;
    let is_committed = uncommitted.dirty + uncommitted.untracked == 0;
    let tree = if is_committed {
        trees::tree_of(&checkout.repo, head)?
    } else {
        let index = IndexCopy::of(&objects.git(&checkout.git()), checkout)?;
        index.add(uncommitted, LargeFiles::StoodInFor)?.tree()?
    };
    Ok(Content { tree, is_committed, objects })
}

fn foresee(record: &Record, checkout: &Checkout, content: Arc<Content>, standing: Arc<Standing>) -> Result<Outlook> {
    let git = content.objects.git(&checkout.git());
    let mut own = Difference::default();
    if !(content.is_committed && standing.own.is_empty()) {
        own = trees::difference(&git, &standing.fork, &content.tree)?;
    }
    let (added, deleted, has_changes) = (own.added, own.deleted, !own.changes.is_empty());

    let (mut tree, mut changes, mut conflicts) = (content.tree.clone(), own.changes, None);
    if has_changes && !standing.is_up_to_date() {
        let lane = trees::stand_in(&git, &content.tree, [standing.head.as_str()])?;
        match trees::merge(&git, &standing.base_to_merge_with(&git)?, &lane)? {
            // The base may have renamed the files, or have some of the changes already.
            Ok(merged) => (changes, tree) = (trees::difference(&git, &standing.base, &merged)?.changes, merged),
            Err(files) => conflicts = Some(files),
        }
    }
    let is_merged = match standing.own[..] {
        [] => had_commits(record, &git, &standing)?,
        _ => has_changes && changes.is_empty(),
    };

    let vacated = changes.iter().flat_map(|change| {
        let folders = change.renamed_from.iter().flat_map(|from| from.ancestors().skip(1));
        folders.filter(|folder| !change.path.starts_with(folder)).map(Path::to_owned)
    });
    let vacated = vacated.collect();
    let digest = hex::encode(Sha256::digest(format!("{changes:?}")));
    let paths = changes.into_iter().flat_map(|change| change.renamed_from.into_iter().chain([change.path])).collect();
    Ok(Outlook {
        content,
        standing,
        added,
        deleted,
        is_merged,
        conflicts,
        tree,
        paths,
        vacated,
        digest,
        commit: Default::default(),
    })
}

/// Tells a lane whose commits the base has taken in from one that has only followed the base.
fn had_commits(record: &Record, git: &Git, standing: &Standing) -> Result<bool> {
    let (lane, footing) = (&record.lane, record.footing.commit.as_deref());
    let is_the_base = lane.base_branch == lane.own_branch.clone().or(lane.adopted_on.clone());
    if footing == Some(&standing.head) || is_the_base {
        return Ok(false);
    } else if standing.ahead > 0 {
        return Ok(true);
    }
    let newer =
        git.run(["rev-list", "--ignore-missing", "--max-count=10000", &standing.head, "--not"]).args(footing).text()?;
    let newer: HashSet<_> = newer.lines().collect();
    if lane.kind == Kind::Managed && !record.owns_branch && footing.is_some() {
        return Ok(!newer.is_empty());
    }
    let reflog = git.run(["log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "HEAD", "--"]).text()?;
    let mut entries = reflog.lines().filter_map(|line| line.split_once(' '));
    Ok(entries.any(|(commit, reason)| newer.contains(commit) && makes_a_commit(reason)))
}

/// By the reason in the reflog, which git never translates.
fn makes_a_commit(reason: &str) -> bool {
    let command = reason.split(':').next().unwrap_or_default();
    ["commit", "cherry-pick", "revert", "am", "ccam sync"].iter().any(|start| command.starts_with(start))
        || ["(pick)", "(continue)", "(reword)", "(squash)", "(fixup)"].iter().any(|step| command.ends_with(step))
}
