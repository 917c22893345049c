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
    let involved = Vec::from_iter(BTreeSet::from_iter(pairs.iter().flat_map(|&(one, other)| [one, other])));
    let commits = parallel::map(&involved, |&place| commit_of(lanes[place]).map(|commit| (place, commit)));
    let commits: HashMap<usize, &str> = commits.into_iter().collect::<Result<_>>()?;
    let key = |(one, other): &(usize, usize)| (commits[one].to_owned(), commits[other].to_owned());

    let former = host.counts.clashes.lock().get(git_dir).cloned().unwrap_or_default();
    let (known, new): (Vec<_>, Vec<_>) = pairs.iter().partition(|pair| former.contains_key(&key(pair)));
    let mut clashes: Clashes = known.into_iter().map(|pair| (key(pair), former[&key(pair)].clone())).collect();
    if !new.is_empty() {
        let apart = BTreeSet::from_iter(new.iter().flat_map(|(one, other)| [*one, *other]));
        let apart = apart.into_iter().map(|place| &lanes[place].1.content.objects);
        let objects = ObjectsApart::new(&host.scratch_dir(), git_dir, apart)?;
        let git = objects.git(&lanes[new[0].0].0.git());
        let shares = Vec::from_iter(new.chunks(new.len().div_ceil(parallel::cores())));
        let merge = |share: &&[&(usize, usize)]| {
            trees::merge_each(&git, share.iter().map(|it| (commits[&it.0], commits[&it.1])))
        };
        let merged = parallel::map(&shares, merge).into_iter().collect::<Result<Vec<_>>>()?;
        clashes.extend(new.iter().map(|pair| key(pair)).zip(merged.into_iter().flatten().map(|it| it.err())));
    }

    let conflict = |pair: &(usize, usize)| {
        let files = their_own(clashes[&key(pair)].clone()?, lanes[pair.0].1, lanes[pair.1].1)?;
        Some((pair.0, pair.1, files))
    };
    let found = pairs.iter().filter_map(conflict).collect();
    host.counts.clashes.lock().insert(git_dir.into(), clashes);
    Ok(found)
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

/// The base as it would be with the lane in it, so that two lanes do not seem to conflict over what the base did between
/// their forks.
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
    if one.standing.base == other.standing.base && one.conflicts.is_none() && other.conflicts.is_none() {
        return Some(files);
    }
    files.retain(|file| one.paths.contains(file) && other.paths.contains(file));
    (!files.is_empty()).then_some(files)
}
