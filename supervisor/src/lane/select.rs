//! Which lane a name means.

use ccam_protocol::{Advice, Code, Details, Error, Lane, LaneId, Verb, advice};
use ccam_state::Record;

use crate::failure::Result;
use crate::host::{Host, holding, observed, shown, view};
use crate::requester::Requester;

fn see_list() -> Advice {
    advice![Verb::List, " shows the lanes"]
}

/// An id, slug, `repo/slug`, branch or path; without a name, the lane that holds the caller's directory.
pub fn lane(host: &Host, requester: &Requester, name: Option<&str>) -> Result<LaneId> {
    let records = host.records()?;
    let Some(name) = name else {
        let lanes = records.iter().map(|it| (it.lane.id, it.lane.cwd.as_path()));
        let here = requester.resolve(None).ok();
        return here.and_then(|here| holding(lanes, &here)).ok_or_else(|| {
            let place = requester.cwd().map_or("the request".into(), |cwd| cwd.display().to_string());
            Error::new(Code::NoLane, format!("no lane was named, and {place} is not in one"))
                .hint(advice!["name it by id, slug, branch or path; ", see_list()])
        });
    };
    // A lane answers to its own branch too, as while a rebase has detached HEAD.
    let owns = |Record { lane, .. }: &&Record| lane.own_branch.as_deref() == Some(name);
    let owners: Vec<LaneId> = records.iter().filter(owns).map(|record| record.lane.id).collect();
    // No `git switch` in a managed lane may take another's id or slug away, so for those no HEAD is read.
    let is_ours = records.iter().any(|Record { lane, .. }| lane.id.to_string() == name || lane.slug.as_str() == name);
    let describe = |record: Record| match record.lane.own_branch.clone() {
        own @ Some(_) if is_ours => view(observed(record), own),
        _ => shown(record),
    };
    let lanes: Vec<Lane> = records.into_iter().map(describe).collect();
    let at_path = at_path(&lanes, requester, name);
    let fits = |lane: &&Lane| is_called(lane, name) || owners.contains(&lane.id) || at_path == Some(lane.id);
    match lanes.iter().filter(fits).collect::<Vec<_>>()[..] {
        [only] => Ok(only.id),
        [] => Err(Error::new(Code::NoLane, format!("no lane is called '{name}'")).hint(
            nearest(&lanes, name).map_or(see_list(), |slug| advice![format!("did you mean {slug}? "), see_list()]),
        )),
        ref several => Err(ambiguous(name, several, &lanes)),
    }
}

fn is_called(lane: &Lane, name: &str) -> bool {
    lane.id.to_string() == name
        || lane.slug.as_str() == name
        || lane.branch.as_deref() == Some(name)
        || name.contains('/') && lane.full_name().as_deref() == Some(name)
}

fn ambiguous(name: &str, fits: &[&Lane], all: &[Lane]) -> Error {
    let ids: Vec<_> = fits.iter().map(|lane| lane.id.to_string()).collect();
    // Two repositories may share a name as well.
    let is_unique = |full: &String| full != name && all.iter().filter(|lane| is_called(lane, full)).count() == 1;
    let full_names: Vec<_> = fits.iter().filter_map(|lane| lane.full_name()).filter(is_unique).collect();
    let hint = match full_names.join(" or ") {
        names if names.is_empty() => "name one by its id or its path".into(),
        names => format!("name one by its id, or as {names}"),
    };
    Error::new(Code::Ambiguous, format!("'{name}' fits lanes {}", ids.join(", ")))
        .hint(hint)
        .details(Details::Lanes { lanes: fits.iter().copied().cloned().collect() })
}

/// A mistyped name must not select the lane that the caller stands in, so a path inside a lane has to look like a
/// path, and to exist.
fn at_path(lanes: &[Lane], requester: &Requester, name: &str) -> Option<LaneId> {
    let path = requester.resolve(Some(name.as_ref())).ok().filter(|_| !name.is_empty())?;
    let is_spelt_as_path = matches!(name, "." | "..") || ["/", "./", "../"].iter().any(|start| name.starts_with(start));
    if is_spelt_as_path && path.exists() {
        return holding(lanes.iter().map(|lane| (lane.id, lane.cwd.as_path())), &path);
    }
    lanes.iter().find(|lane| lane.cwd == path).map(|lane| lane.id)
}

fn nearest(lanes: &[Lane], name: &str) -> Option<String> {
    let name: String = name.chars().take(100).collect::<String>().to_lowercase();
    let names = |lane: &Lane| match name.contains('/') {
        true => [lane.full_name(), lane.branch.clone()],
        false => [Some(lane.slug.to_string()), None],
    };
    let scored = lanes.iter().flat_map(names).flatten().map(|other| (strsim::jaro_winkler(&name, &other), other));
    scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, other)| other)
}
