//! Which lane a name means.

use ccam_protocol::{Code, Details, Error, Lane, LaneId};

use crate::failure::Result;
use crate::host::{Host, holding, observed};
use crate::requester::Requester;

const SEE_LIST: &str = "`ccamctl list` shows the lanes";

/// An id, slug, branch or path; without a name, the lane that holds the caller's directory.
pub fn lane(host: &Host, requester: &Requester, name: Option<&str>) -> Result<LaneId> {
    let lanes: Vec<Lane> = host.records()?.into_iter().map(observed).collect();
    let Some(name) = name else {
        let here = requester.resolve(None).ok();
        return here.and_then(|here| holding(&lanes, &here)).ok_or_else(|| {
            let place = requester.cwd().map_or("the request".into(), |cwd| cwd.display().to_string());
            Error::new(Code::NoLane, format!("no lane was named, and {place} is not in one"))
                .hint(format!("name it by id, slug, branch or path; {SEE_LIST}"))
        });
    };
    let is_called = |lane: &&Lane| {
        lane.id.to_string() == name || lane.slug.as_str() == name || lane.branch.as_deref() == Some(name)
    };
    let mut fits: Vec<LaneId> = lanes.iter().filter(is_called).map(|lane| lane.id).collect();
    fits.extend(at_path(&lanes, requester, name).filter(|id| !fits.contains(id)));
    match fits[..] {
        [only] => Ok(only),
        [] => Err(Error::new(Code::NoLane, format!("no lane is called '{name}'"))
            .hint(nearest(&lanes, name).map_or(SEE_LIST.into(), |slug| format!("did you mean {slug}? {SEE_LIST}")))),
        _ => {
            let lanes: Vec<_> = lanes.into_iter().filter(|lane| fits.contains(&lane.id)).collect();
            let ids: Vec<_> = lanes.iter().map(|lane| lane.id.to_string()).collect();
            Err(Error::new(Code::Ambiguous, format!("'{name}' fits lanes {}", ids.join(", ")))
                .hint("name one by its id or its path")
                .details(Details::Lanes { lanes }))
        }
    }
}

/// A mistyped name must not select the lane that the caller stands in, so a path inside a lane has to look like a
/// path, and to exist.
fn at_path(lanes: &[Lane], requester: &Requester, name: &str) -> Option<LaneId> {
    let path = requester.resolve(Some(name.as_ref())).ok().filter(|_| !name.is_empty())?;
    let is_spelt_as_path = matches!(name, "." | "..") || ["/", "./", "../"].iter().any(|start| name.starts_with(start));
    if is_spelt_as_path && path.exists() {
        return holding(lanes, &path);
    }
    lanes.iter().find(|lane| lane.cwd == path).map(|lane| lane.id)
}

fn nearest<'a>(lanes: &'a [Lane], name: &str) -> Option<&'a str> {
    let name: String = name.chars().take(100).collect::<String>().to_lowercase();
    let scored = lanes.iter().map(|lane| (strsim::jaro_winkler(&name, lane.slug.as_str()), lane.slug.as_str()));
    scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, slug)| slug)
}
