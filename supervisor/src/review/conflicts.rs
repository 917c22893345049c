//! Which lanes of a repository would conflict with each other. Only those that change the same paths are merged to find
//! out, and only if one of the two has changed since they last were.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use crate::failure::Result;
use crate::git::{ObjectsApart, trees};
use crate::host::Host;
use crate::host::counts::{Clashes, Outlook};
use crate::parallel;
use crate::worktree::Checkout;

pub type Lane<'a> = (&'a Checkout, &'a Outlook);

/// Each pair that conflicts, as two places in `lanes`, with the files.
pub fn among(host: &Host, git_dir: &Path, lanes: &[Lane]) -> Result<Vec<(usize, usize, Vec<PathBuf>)>> {
    let pairs = overlapping(lanes);
    let keys = Vec::from_iter(pairs.iter().map(|&(one, other)| key(lanes[one].1, lanes[other].1)));
    let mut clashes = host.counts.clashes.lock().get(git_dir).cloned().unwrap_or_default();
    let (new, new_keys): (Vec<_>, Vec<_>) =
        pairs.iter().zip(&keys).filter(|(_, key)| !clashes.contains_key(*key)).unzip();
    clashes.extend(new_keys.into_iter().cloned().zip(merge(host, git_dir, lanes, &new)?));
    let clashes: Clashes = keys.iter().map(|key| (key.clone(), clashes[key].clone())).collect();

    let conflict = |(&(one, other), key): (&(usize, usize), &(String, String))| {
        Some((one, other, their_own(clashes[key].clone()?, lanes[one].1, lanes[other].1)?))
    };
    let found = pairs.iter().zip(&keys).filter_map(conflict).collect();
    host.counts.clashes.lock().insert(git_dir.into(), clashes);
    Ok(found)
}

/// Two lanes that both fit on one base conflict over their own changes alone, unless one moves files out of a folder:
/// then it matters what else the base has there.
fn key(one: &Outlook, other: &Outlook) -> (String, String) {
    let part = |it: &Outlook| match share_a_base(one, other) && one.vacated.is_empty() && other.vacated.is_empty() {
        true => it.digest.clone(),
        false => format!("{} {} {}", it.tree, it.standing.head, it.standing.base),
    };
    (part(one), part(other))
}

fn share_a_base(one: &Outlook, other: &Outlook) -> bool {
    one.standing.base == other.standing.base && one.conflicts.is_none() && other.conflicts.is_none()
}

/// For each pair, the files that conflict, if it does.
fn merge(host: &Host, git_dir: &Path, lanes: &[Lane], pairs: &[(usize, usize)]) -> Result<Vec<Option<Vec<PathBuf>>>> {
    let involved = Vec::from_iter(BTreeSet::from_iter(pairs.iter().flat_map(|&(one, other)| [one, other])));
    let Some(&first) = involved.first() else { return Ok(Vec::new()) };
    let commits = parallel::map(&involved, |&place| commit_of(lanes[place]).map(|commit| (place, commit)));
    let commits: HashMap<usize, &str> = commits.into_iter().collect::<Result<_>>()?;
    let apart = involved.iter().map(|&place| &lanes[place].1.content.objects);
    let objects = ObjectsApart::new(&host.scratch_dir(), git_dir, apart)?;
    let git = objects.git(&lanes[first].0.git());
    let shares = Vec::from_iter(pairs.chunks(pairs.len().div_ceil(parallel::cores())));
    let merged = parallel::map(&shares, |share| {
        trees::merge_each(&git, share.iter().map(|it| (commits[&it.0], commits[&it.1])))
    });
    Ok(merged.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().map(|merged| merged.err()).collect())
}

/// The pairs in which one lane changes a path, or a folder on the way to a path, that the other changes too.
fn overlapping(lanes: &[Lane]) -> BTreeSet<(usize, usize)> {
    let mut claims: HashMap<&Path, Vec<usize>> = HashMap::new();
    for (place, (_, outlook)) in lanes.iter().enumerate() {
        outlook.paths.iter().chain(&outlook.vacated).for_each(|path| claims.entry(path).or_default().push(place));
    }
    let mut pairs = BTreeSet::new();
    for (place, (_, outlook)) in lanes.iter().enumerate() {
        let reached = outlook.paths.iter().flat_map(|path| path.ancestors());
        let others = reached.filter_map(|path| claims.get(path)).flatten().filter(|other| **other != place);
        pairs.extend(others.map(|&other| (place.min(other), place.max(other))));
    }
    pairs
}

/// The base as it would be with the lane in it, so that two lanes do not seem to conflict over what the base did
/// between their forks.
fn commit_of<'a>((checkout, outlook): Lane<'a>) -> Result<&'a str> {
    let Outlook { content, standing, tree, .. } = outlook;
    if content.is_committed && standing.is_up_to_date() {
        return Ok(&standing.head);
    } else if let Some(commit) = outlook.commit.get() {
        return Ok(commit);
    }
    let base = (outlook.conflicts.is_none() && standing.behind > 0).then_some(standing.base.as_str());
    let commit =
        trees::stand_in(&content.objects.git(&checkout.repo), tree, base.into_iter().chain([&*standing.head]))?;
    Ok(outlook.commit.get_or_init(|| commit))
}

/// Unless both lie on the same base, a conflict may be that of a base, and counts only in files that both change.
fn their_own(mut files: Vec<PathBuf>, one: &Outlook, other: &Outlook) -> Option<Vec<PathBuf>> {
    if share_a_base(one, other) {
        return Some(files);
    }
    files.retain(|file| one.paths.contains(file) && other.paths.contains(file));
    (!files.is_empty()).then_some(files)
}
