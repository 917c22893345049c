//! A record's git objects. They lie in packs of its own, so that no push publishes them and no `git gc` drops them.
//!
//! What the repository's default branch holds is left out. No file of the worktree enters the repository.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use ccam_state::Trees;
use walkdir::WalkDir;

use super::mirror::{Mirror, Sharing};
use super::record::{LFS, PACKS};
use crate::failure::{Context, Result};
use crate::files;
use crate::git::{Config, Git, refs, unpushed};
use crate::profile::pattern;
use crate::worktree::Checkout;
use crate::worktree::survey::{History, Survey};

/// A remote's base that leads the default branch by more commits than this is too much to copy into each record.
const LONG_LIVED: u64 = 200;

/// The commit that stands in for a HEAD that has none. It is written directly, so that it needs no identity or key.
pub fn empty_commit(git: &Git) -> Result<String> {
    let tree = git.run(["mktree"]).text()?;
    let who = format!("ccam <ccam@localhost> {} +0000", crate::host::now());
    let text = format!("tree {tree}\nauthor {who}\ncommitter {who}\n\nAn empty start for `ccamctl undo`\n");
    git.run(["hash-object", "-w", "-t", "commit", "--stdin"]).input(text).text()
}

/// Adds a pack to the record in `folder`, with `start` and all else that the lane refers to. Returns its size.
pub fn save(checkout: &Checkout, survey: &Survey, start: &str, folder: &Path) -> Result<u64> {
    let git = &checkout.repo;
    let mut wanted = checkout.admin_dir.as_deref().map(mentioned_in).unwrap_or_default();
    wanted.extend(survey.history.tip.iter().chain(&survey.reftable.objects).cloned().chain([start.into()]));
    if let Some(admin_dir) = checkout.admin_dir.as_ref().filter(|dir| !survey.inventory.index_holds_only_head(dir)) {
        wanted.extend(crate::git::index::objects_beyond(&git.on(admin_dir), Some(start))?);
    }
    let lasting = lasting(git, &survey.history)?;
    wanted.retain(|object| !lasting.contains(&object.as_str()));
    if wanted.is_empty() {
        return Ok(0);
    }
    files::create_private_dir(&folder.join(PACKS))?;
    let pack = next_pack(folder);
    let write = |wanted: &BTreeSet<String>| {
        let excluded = lasting.iter().map(|commit| format!("^{commit}\n"));
        let revisions: String = wanted.iter().map(|object| format!("{object}\n")).chain(excluded).collect();
        let options = ["--revs", "--stdout", "--quiet", "--window=0", "--compression=1", "--missing=allow-any"];
        let command = git.run(["pack-objects"]).args(options).env("GIT_NO_LAZY_FETCH", "1");
        command.input(&*revisions).into_file(&pack).map(|()| revisions)
    };
    // A word in the admin folder may only look like an object's id, or name one that was pruned.
    let revisions = write(&wanted).or_else(|_| {
        write(&unpushed::existing(git, wanted.iter().map(String::as_str))?.into_iter().map(|(id, _)| id).collect())
    })?;
    let large_files = save_large_files(checkout, &survey.history.config, &revisions, folder)?;
    Ok(pack.metadata().at("examine", &pack)?.len() + large_files)
}

/// Adds a pack with these trees, less what `commit` has.
pub fn save_trees(git: &Git, trees: &Trees, commit: &str, folder: &Path) -> Result<()> {
    files::create_private_dir(&folder.join(PACKS))?;
    let wanted = format!("{}\n{}\n^{commit}^{{tree}}\n", trees.index, trees.files);
    git.run(["pack-objects", "--revs", "--stdout", "--quiet", "--window=0"]).input(wanted).into_file(&next_pack(folder))
}

fn next_pack(folder: &Path) -> PathBuf {
    folder.join(PACKS).join(format!("{}.pack", packs(folder).len() + 1))
}

/// The commits that will outlast the record.
fn lasting<'a>(git: &Git, history: &'a History) -> Result<Vec<&'a str>> {
    let mut lasting = history.refs.of_default_branches();
    if let Some(base) = history.base.as_ref().filter(|base| !lasting.contains(&base.commit.as_str())) {
        let is_long_lived = match lasting.first() {
            Some(default) => base.is_remote && refs::lead(git, &base.commit, default)? > LONG_LIVED,
            None => base.name != base.commit && !history.is_base_a_lane,
        };
        lasting.extend(is_long_lived.then_some(base.commit.as_str()));
    }
    Ok(lasting)
}

fn lfs_objects(git_dir: &Path, config: &Config) -> PathBuf {
    git_dir.join(config.get("lfs.storage").unwrap_or("lfs")).join("objects")
}

/// The content behind the Git LFS pointers among the packed objects, which `git lfs prune` would delete.
fn save_large_files(checkout: &Checkout, config: &Config, revisions: &str, folder: &Path) -> Result<u64> {
    let (git, store) = (&checkout.repo, lfs_objects(&checkout.git_dir, config));
    if !store.is_dir() {
        return Ok(0);
    }
    let filter = "--filter=combine:blob:limit=1k+object:type=blob";
    let options = ["--objects", "--no-object-names", "--missing=allow-any", filter, "--filter-provided-objects"];
    let small_blobs = git.run(["rev-list", "--stdin"]).args(options).input(revisions);
    let text = small_blobs.pipe_into(git.run(["cat-file", "--batch"]))?;
    let copies = folder.join(LFS);
    files::create_private_dir(&copies)?;
    let mut mirror = Mirror::new(&store, &copies, Sharing::Always);
    let pointer = pattern(r"(?m)^oid sha256:(([0-9a-f]{2})([0-9a-f]{2})[0-9a-f]{60})$");
    let paths: BTreeSet<PathBuf> =
        pointer.captures_iter(&text).map(|id| [&id[2], &id[3], &id[1]].iter().collect()).collect();
    paths.iter().map(|path| mirror.tree(path, |_| true)).sum()
}

/// Gives the repository whichever of the record's objects it has dropped since.
pub fn restore(git: &Git, git_dir: &Path, folder: &Path) -> Result<()> {
    let git = git.on(git_dir);
    packs(folder).iter().try_for_each(|pack| git.run(["unpack-objects", "-q"]).reading_file(pack))?;
    let copies = folder.join(LFS);
    if copies.is_dir() {
        let store = lfs_objects(git_dir, &Config::read(&git)?);
        fs::create_dir_all(&store).at("create", &store)?;
        Mirror::new(&copies, &store, Sharing::Always).tree(Path::new(""), |path| !store.join(path).is_file())?;
    }
    Ok(())
}

fn packs(folder: &Path) -> Vec<PathBuf> {
    folder.join(PACKS).read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

/// Every object id that the admin folder's text mentions: the reflog, `ORIG_HEAD`, a rebase's plan and its autostash.
fn mentioned_in(admin_dir: &Path) -> BTreeSet<String> {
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
