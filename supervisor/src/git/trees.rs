//! Comparing and merging trees in memory. No worktree and no index is touched.

use std::path::PathBuf;

use super::{Git, fields, to_path};
use crate::failure::{Result, internal};

#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// Git's letter: `A`, `D`, `M`, `T` or `R`.
    pub status: u8,
    pub path: PathBuf,
    pub renamed_from: Option<PathBuf>,
    pub is_submodule: bool,
    /// The modes and the objects on both sides.
    pub versions: String,
}

#[derive(Default)]
pub struct Difference {
    pub changes: Vec<Change>,
    /// Lines.
    pub added: u64,
    pub deleted: u64,
}

const DIFF: [&str; 5] = ["diff-tree", "-r", "-z", "--raw", "--ignore-submodules=none"];

/// A rename counts as a deletion and an addition.
pub fn changes(git: &Git, from: &str, to: &str) -> Result<Vec<Change>> {
    if from == to {
        return Ok(Vec::new());
    }
    Ok(read_difference(&git.run(DIFF).args(["--no-renames", from, to]).bytes()?).changes)
}

pub fn difference(git: &Git, from: &str, to: &str) -> Result<Difference> {
    Ok(read_difference(&git.run(DIFF).args(["--find-renames", "--numstat", from, to]).bytes()?))
}

fn read_difference(output: &[u8]) -> Difference {
    let (mut found, mut fields) = (Difference::default(), fields(output));
    while let Some(field) = fields.next() {
        let mut next_path = || fields.next().map(|name| to_path(name).to_owned()).unwrap_or_default();
        let text = String::from_utf8_lossy(field);
        if let Some(entry) = text.strip_prefix(':') {
            let words: Vec<_> = entry.split(' ').collect();
            let status = words.last().and_then(|letter| letter.bytes().next()).unwrap_or_default();
            let renamed_from = (status == b'R').then(&mut next_path);
            found.changes.push(Change {
                status,
                path: next_path(),
                renamed_from,
                is_submodule: words.contains(&"160000"),
                versions: entry.into(),
            });
        } else if let [added, deleted, path] = text.splitn(3, '\t').collect::<Vec<_>>()[..] {
            // A binary file has dashes for numbers.
            found.added += added.parse().unwrap_or(0);
            found.deleted += deleted.parse().unwrap_or(0);
            // The two names of a rename follow as fields of their own.
            if path.is_empty() {
                fields.nth(1);
            }
        }
    }
    found
}

/// The merged tree, or the files that conflict.
pub type Merged = std::result::Result<String, Vec<PathBuf>>;

/// Merges each pair of commits, all in one process. `git` should run in a worktree, for its attributes.
pub fn merge_each<'a>(git: &Git, pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Vec<Merged>> {
    let lines: Vec<_> = pairs.into_iter().map(|(ours, theirs)| format!("{ours} {theirs}\n")).collect();
    if lines.is_empty() {
        return Ok(Vec::new());
    }
    let output = git.run(["merge-tree", "--stdin", "--name-only", "--no-messages"]).input(lines.concat()).bytes()?;
    let mut fields = output.split(|byte| *byte == 0);
    let next_result = |_| {
        let (status, tree) = (fields.next()?, fields.next()?);
        let files = fields.by_ref().take_while(|name| !name.is_empty()).map(|name| to_path(name).into()).collect();
        Some(if status == b"1" { Ok(String::from_utf8_lossy(tree).into()) } else { Err(files) })
    };
    lines.iter().map(next_result).collect::<Option<_>>().ok_or_else(|| internal("git merge-tree left out a result"))
}

pub fn merge(git: &Git, ours: &str, theirs: &str) -> Result<Merged> {
    Ok(merge_each(git, [(ours, theirs)])?.remove(0))
}

pub fn tree_of(git: &Git, commit: &str) -> Result<String> {
    git.run(["rev-parse", "--verify", &format!("{commit}^{{tree}}")]).text()
}

/// A commit that exists only to be merged: its parents tell git which merge base to use. The same arguments give the
/// same id. Its date is far ahead, since git looks for a merge base from the newest commits down.
pub fn stand_in<'a>(git: &Git, tree: &str, parents: impl IntoIterator<Item = &'a str>) -> Result<String> {
    let mut command = git.run(["commit-tree", "--no-gpg-sign", "-m", "A stand-in", &format!("{tree}^{{tree}}")]);
    for role in ["AUTHOR", "COMMITTER"] {
        for (field, value) in [("NAME", "ccam"), ("EMAIL", "ccam@localhost"), ("DATE", "@4000000000 +0000")] {
            command = command.env(&format!("GIT_{role}_{field}"), value);
        }
    }
    command.args(parents.into_iter().flat_map(|parent| ["-p", parent])).text()
}

pub fn names(paths: &[PathBuf]) -> Vec<String> {
    paths.iter().map(|path| path.to_string_lossy().into()).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn any_names_are_read_back_with_their_counts(
            entries in prop::collection::vec(("[:a-c\t\n 0-9]{1,6}", prop::option::of("[:a-c\t ]{1,4}"), 0..99u64), 0..6),
        ) {
            let (mut raw, mut counts) = (String::new(), String::new());
            for (path, from, lines) in &entries {
                let (letter, names) = from.as_ref().map_or(("M", path.clone()), |from| ("R90", format!("{from}\0{path}")));
                raw += &format!(":100644 100644 1a 2b {letter}\0{names}\0");
                counts += &format!("{lines}\t1\t{}{names}\0", if from.is_some() { "\0" } else { "" });
            }
            let found = read_difference((raw + &counts).as_bytes());
            let names = found.changes.iter().map(|it| (it.path.clone(), it.renamed_from.clone()));
            prop_assert!(names.eq(entries.iter().map(|(path, from, _)| (path.into(), from.clone().map(Into::into)))));
            prop_assert_eq!(found.added, entries.iter().map(|entry| entry.2).sum::<u64>());
            prop_assert_eq!(found.deleted, entries.len() as u64);
        }
    }
}
