//! Fetching from a remote, and how long ago that was last done. Git keeps no such date, so it is read from file times.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use ccam_protocol::words::relative;
use ccam_protocol::{Kind, Timestamp};
use ccam_state::Record;
use sha2::{Digest, Sha256};

use crate::failure::Result;
use crate::files;
use crate::git::remote::{self, Fetched, Upstream};
use crate::git::{Config, Git, base};
use crate::host::{Host, now};
use crate::turns::{Repositories, Subject};

const RECENT: Timestamp = 3600;

/// The caller has the repository's turn to fetch.
pub fn fetch(host: &Host, git: &Git, git_dir: &Path, config: &Config, wanted: &Upstream, prune: bool) -> Fetched {
    let started = now();
    let fetched = remote::fetch(git, config, wanted, prune);
    if fetched.warning.is_some() {
        remove_unfinished_packs(git_dir, started);
    }
    // Ours leaves FETCH_HEAD to the user, so one that brings nothing new would leave no trace.
    let stamp = stamp(host, git_dir, &wanted.remote);
    if fetched.has_succeeded && stamp.parent().is_some_and(|folder| files::create_private_dir(folder).is_ok()) {
        let _ = File::create(stamp);
    }
    fetched
}

/// Git leaves the pack that it was receiving. One that is still being written belongs to another fetch.
fn remove_unfinished_packs(git_dir: &Path, since: Timestamp) {
    for entry in git_dir.join("objects/pack").read_dir().into_iter().flatten().flatten() {
        let is_new = entry.metadata().is_ok_and(|found| found.mtime() >= since);
        let is_unfinished = entry.file_name().as_bytes().starts_with(b"tmp_pack_");
        if is_new && is_unfinished && crate::process::is_open_for_writing(&entry.path()) == Some(false) {
            let _ = files::remove_file(&entry.path());
        }
    }
}

/// Says so if `found_as`, a branch of a remote's, was last seen at `commit` long ago.
pub fn long_ago(host: &Host, git_dir: &Path, found_as: &str, commit: &str) -> Option<String> {
    let (remote, _) = found_as.split_once('/')?;
    let written_at = |file: PathBuf| Some(file.metadata().ok()?.mtime());
    // A clone writes only the log of the remote's HEAD.
    let traces = [format!("refs/remotes/{found_as}"), format!("logs/refs/remotes/{remote}/HEAD")];
    let traces = traces.into_iter().map(|name| git_dir.join(name)).chain([stamp(host, git_dir, remote)]);
    // Each worktree has its own FETCH_HEAD, and a fetch that failed or was for another branch does not list the commit.
    let linked = std::iter::once_with(|| git_dir.join("worktrees").read_dir()).flatten().flatten().flatten();
    let admin_dirs = std::iter::once(git_dir.to_owned()).chain(linked.map(|entry| entry.path()));
    let lists_commit =
        |file: &PathBuf| std::fs::read_to_string(file).is_ok_and(|text| text.lines().any(|it| it.starts_with(commit)));
    let fetch_heads = admin_dirs.map(|dir| dir.join("FETCH_HEAD")).filter(lists_commit);
    let (now, mut last) = (now(), None);
    for moment in traces.chain(fetch_heads).filter_map(written_at) {
        if now - moment < RECENT {
            return None;
        }
        last = last.max(Some(moment));
    }
    Some(format!("{found_as} was last fetched {}; `add --fetch` starts from the newest commit", relative(last?, now)))
}

fn stamp(host: &Host, git_dir: &Path, remote: &str) -> PathBuf {
    let digest = Sha256::digest(git_dir.join(remote).as_os_str().as_bytes());
    host.root.state_dir().join("fetched").join(format!("{:.16}", hex::encode(digest)))
}

/// Brings the bases of these lanes up to date, with one fetch for each remote. Returns the warnings.
pub fn bases(host: &Host, git: &Git, repositories: &dyn Repositories, lanes: &[Record]) -> Result<Vec<String>> {
    let mut bases: BTreeMap<&Path, BTreeSet<&str>> = BTreeMap::new();
    for Record { lane, git_dir, .. } in lanes.iter().filter(|record| record.lane.kind == Kind::Managed) {
        if let Some(git_dir) = git_dir.as_deref().filter(|dir| dir.is_dir()) {
            bases.entry(git_dir).or_default().extend(lane.base_branch.as_deref());
        }
    }
    let mut warnings = Vec::new();
    for (git_dir, names) in bases {
        let git = git.on(git_dir);
        let config = Config::read(&git)?;
        let _turn = repositories.take_turn(git_dir, Subject::Fetch)?;
        let mut remotes = BTreeSet::new();
        for upstream in names.into_iter().map(|name| base::upstream(&config, name)) {
            if remotes.insert(upstream.remote.clone()) || !upstream.is_fetched_by_default(&config) {
                warnings.extend(fetch(host, &git, git_dir, &config, &upstream, true).warning);
            }
        }
    }
    Ok(warnings)
}
