//! What is never stored of a lane: that its directory is gone, and the branch that is checked out in it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use ccam_protocol::{Kind, Lane, Status};
use ccam_state::{Record, StoredLane};

/// The lane with the status `missing` if its directory is gone.
pub fn observed(Record { mut lane, .. }: Record) -> StoredLane {
    if is_made(&lane) && !lane.cwd.is_dir() {
        lane.status = Status::Missing;
    }
    lane
}

fn is_made(lane: &StoredLane) -> bool {
    !matches!(lane.status, Status::Provisioning | Status::Failed)
}

/// The lane as clients see it. It reads files, since `list` has no time to start git.
pub fn shown(record: Record) -> Lane {
    let (lane, admin_dir) = match record.lane.kind {
        Kind::Adopted => (observed(record.clone()), record.git_dir),
        Kind::Managed => {
            let pointer = is_made(&record.lane).then(|| line_in(&record.lane.cwd.join(".git"))).flatten();
            match pointer.and_then(|it| Some(record.lane.cwd.join(it.strip_prefix("gitdir: ")?))) {
                Some(admin_dir) => (record.lane, Some(admin_dir)),
                None => (observed(record), None),
            }
        }
    };
    // The reftable format leaves a placeholder in the file.
    let head = admin_dir.and_then(|dir| line_in(&dir.join("HEAD"))).filter(|head| !head.contains("/.invalid"));
    let checked_out =
        head.map_or(lane.adopted_on.clone(), |head| head.strip_prefix("ref: refs/heads/").map(Into::into));
    // While HEAD is detached, as in a rebase, a managed lane still has its own branch.
    let branch = checked_out.or(lane.own_branch.clone());
    view(lane, branch)
}

/// For a caller that knows which branch is checked out.
pub fn view(lane: StoredLane, branch: Option<String>) -> Lane {
    let StoredLane { id, title, slug, host, kind, cwd, source_repo, base_branch, status, stage, notes, .. } = lane;
    let StoredLane { slot, ports, created_at, .. } = lane;
    Lane {
        id,
        title,
        slug,
        host,
        kind,
        cwd,
        branch,
        source_repo,
        base_branch,
        status,
        stage,
        notes,
        slot,
        ports,
        created_at,
    }
}

/// In a single read, since every lane's files are read for a `list`, and to look up a name.
fn line_in(path: &Path) -> Option<String> {
    let mut buffer = [0; 4096];
    let length = File::open(path).and_then(|mut file| file.read(&mut buffer)).ok()?;
    Some(String::from_utf8_lossy(buffer[..length].trim_ascii_end()).into())
}
