//! `diff`: all that a lane has changed since its merge base, untracked files included.

use std::io::Read;
use std::sync::Arc;

use ccam_protocol::{Code, Diff, Error, LaneId, Verb, advice, request};

use crate::failure::{Context, Result};
use crate::host::counts::Content;
use crate::host::{Host, label};
use crate::requester::Requester;
use crate::{job, review};

const LONGEST_PATCH: u64 = 8 << 20;

/// Git finds the diff's objects for as long as the content is held.
pub fn run(host: &Host, requester: &Requester, id: LaneId, request: &request::Diff) -> Result<(Diff, Arc<Content>)> {
    let record = host.record(id)?;
    job::usable(record.clone())?;
    let no_base = || {
        Error::new(Code::BadBase, format!("{} has no base to be compared with", label(&record.lane)))
            .hint(advice!["in a git repository, choose one with ", Verb::Set.of(id).with("--base").with("BRANCH")])
    };
    let lane = review::one(host, requester, &record)?.ok_or_else(no_base)?;
    let outlook = lane.outlook.ok_or_else(|| lane.failure.unwrap_or_else(no_base))?;
    let content = outlook.content.clone();
    let (from, to) = (outlook.standing.fork.clone(), content.tree.clone());
    let mut diff =
        Diff { lane: id, cwd: lane.checkout.path.clone(), from, to, objects: None, patch: None, is_cut_short: false };
    if request.hold {
        diff.objects = Some(content.objects.path().into());
        return Ok((diff, content));
    }

    let git = content.objects.git(&lane.checkout.git());
    let file = tempfile::NamedTempFile::new_in(content.objects.path()).to("make a temporary file")?;
    git.run(["diff", "--no-color", "--no-ext-diff", &diff.from, &diff.to])
        .args(&request.options)
        .into_file(file.path())?;
    let mut patch = Vec::new();
    file.as_file().take(LONGEST_PATCH + 1).read_to_end(&mut patch).at("read", file.path())?;
    diff.is_cut_short = patch.len() as u64 > LONGEST_PATCH;
    diff.patch = Some(String::from_utf8_lossy(&patch).into());
    Ok((diff, content))
}
