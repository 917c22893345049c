//! Keeps a record's git objects alive: one ref, on a commit that reaches all of them.
//!
//! Objects are written directly, so no hook runs and no identity or signing key is needed. Only what git already holds
//! is referred to: no file of the worktree enters the repository.

use std::collections::BTreeSet;
use std::path::Path;

use walkdir::WalkDir;

use crate::failure::Result;
use crate::git::{Git, refs, unpushed};

/// Returns the commit that the saved files lie over: `head`, or an empty one in its place.
pub fn objects(
    git: &Git,
    name: &str,
    subject: &str,
    head: Option<&str>,
    mut wanted: BTreeSet<String>,
) -> Result<String> {
    let start = match head {
        Some(head) => head.to_owned(),
        None => commit(git, subject, &[], &[])?,
    };
    wanted.remove(&start);
    let mut kept = start.clone();
    if !wanted.is_empty() {
        let found = unpushed::existing(git, wanted.iter().map(String::as_str))?;
        let (commits, content): (Vec<_>, Vec<_>) = found.into_iter().partition(|(_, kind)| kind == "commit");
        let parents: Vec<_> = std::iter::once(start.clone()).chain(commits.into_iter().map(|(id, _)| id)).collect();
        kept = commit(git, subject, &parents, &content)?;
    }
    refs::set(git, name, &kept)?;
    Ok(start)
}

fn commit(git: &Git, subject: &str, parents: &[String], content: &[(String, String)]) -> Result<String> {
    let entry = |(id, kind): &(String, String)| match kind.as_str() {
        "blob" => format!("100644 blob {id}\t{id}\n"),
        "tree" => format!("040000 tree {id}\t{id}\n"),
        _ => String::new(),
    };
    let tree = git.run(["mktree"]).input(content.iter().map(entry).collect::<String>()).text()?;
    let parents: String = parents.iter().map(|parent| format!("parent {parent}\n")).collect();
    let who = format!("ccam <ccam@localhost> {} +0000", crate::host::now());
    let text = format!("tree {tree}\n{parents}author {who}\ncommitter {who}\n\n{subject}\n");
    git.run(["hash-object", "-w", "-t", "commit", "--stdin"]).input(text).text()
}

/// Every object id that the admin folder's text mentions: the reflog, `ORIG_HEAD`, a rebase's plan and its autostash.
pub fn mentioned_in(admin_dir: &Path) -> BTreeSet<String> {
    let is_text =
        |name: &str| !["index", "sharedindex", "modules", "lfs"].iter().any(|binary| name.starts_with(binary));
    let entries = WalkDir::new(admin_dir).min_depth(1).into_iter();
    let entries = entries.filter_entry(|entry| entry.depth() > 1 || is_text(&entry.file_name().to_string_lossy()));
    let mut ids = BTreeSet::new();
    for entry in entries.flatten().filter(|entry| entry.file_type().is_file() && entry.file_name() != "patch") {
        let text = std::fs::read(entry.path()).unwrap_or_default();
        let words = text.split(|byte| !byte.is_ascii_hexdigit());
        let found = words.filter(|word| matches!(word.len(), 40 | 64) && word.iter().any(|digit| *digit != b'0'));
        ids.extend(found.map(|word| String::from_utf8_lossy(word).into_owned()));
    }
    ids
}
