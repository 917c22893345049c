//! What is never stored of a lane: that its directory is gone, and the branch that is checked out in it.
//!
//! A managed lane has two branches. Its record names its own, the only one that a verb may move or delete. Clients are
//! shown the one that is checked out, so a lane from [`shown`] must never go back into a [`Record`].

use std::fs::File;
use std::io::Read;
use std::path::Path;

use ccam_protocol::{Kind, Lane, Status};
use ccam_state::Record;

/// The lane as verbs need it. An adopted one has no branch of its own, so it gets the one that it is on.
pub fn observed(Record { mut lane, git_dir, .. }: Record) -> Lane {
    if !matches!(lane.status, Status::Provisioning | Status::Failed) && !lane.cwd.is_dir() {
        lane.status = Status::Missing;
    }
    if let (Kind::Adopted, Some(admin_dir)) = (lane.kind, git_dir) {
        follow_head(&mut lane, &admin_dir);
    }
    lane
}

/// The lane as clients see it.
pub fn shown(record: Record) -> Lane {
    let is_made = !matches!(record.lane.status, Status::Provisioning | Status::Failed);
    if is_made
        && record.lane.kind == Kind::Managed
        && let Some(pointer) = line_in(&record.lane.cwd.join(".git"))
        && let Some(admin_dir) = pointer.strip_prefix("gitdir: ")
    {
        let (admin_dir, mut lane) = (record.lane.cwd.join(admin_dir), record.lane);
        follow_head(&mut lane, &admin_dir);
        return lane;
    }
    observed(record)
}

/// Reads the file, since `list` has no time to start git.
fn follow_head(lane: &mut Lane, admin_dir: &Path) {
    if let Some(head) = line_in(&admin_dir.join("HEAD"))
        // The reftable format leaves this placeholder in the file.
        && !head.contains("/.invalid")
    {
        // While HEAD is detached, as in a rebase, a managed lane still has its own branch.
        let own = lane.branch.take().filter(|_| lane.kind == Kind::Managed);
        lane.branch = head.strip_prefix("ref: refs/heads/").map(Into::into).or(own);
    }
}

/// In a single read, since every lane's files are read for a `list`, and to look up a name.
fn line_in(path: &Path) -> Option<String> {
    let mut buffer = [0; 4096];
    let length = File::open(path).and_then(|mut file| file.read(&mut buffer)).ok()?;
    Some(String::from_utf8_lossy(buffer[..length].trim_ascii_end()).into())
}
