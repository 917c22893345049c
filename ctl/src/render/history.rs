//! Agents' sessions, and their purge.

use std::collections::BTreeMap;

use ccam_protocol::{HistoryCounts, PurgePreflight, Purged, Session, Timestamp, Tokens, words};

use super::table::{Fit, Table, fields};
use super::{Line, Tone, lane, units};

const LIVE_IS_KEPT: &str = "a live session is kept";

/// The sessions, then their tokens by model.
pub fn sessions(sessions: &[Session], width: Option<usize>, now: Timestamp) -> Vec<Line> {
    let status = |it: &Session| if it.live { lane::status(it.status) } else { Line::toned(Tone::Dim, "ended") };
    let mut lines = Table::new(sessions)
        .column("SESSION", Fit::Optional, |it| it.id.as_str())
        .column("AGENT", Fit::Essential, |it| it.agent.to_string())
        .column("STATUS", Fit::Essential, status)
        .column("STARTED", Fit::Optional, |it| units::relative(it.started_at, now))
        .column("LAST EVENT", Fit::Essential, |it| units::relative(it.last_event_at, now))
        .column("EVENTS", Fit::Essential, |it| it.events.to_string())
        .column("TOKENS", Fit::Essential, |it| it.tokens.values().map(Tokens::total).sum::<u64>().to_string())
        .column("LAST TOOL", Fit::Filler, last_tool)
        .lines(width);
    let models = Vec::from_iter(tokens_by_model(sessions));
    let by_model = Table::new(&models)
        .column("MODEL", Fit::Essential, |(model, _)| *model)
        .column("INPUT", Fit::Essential, |(_, tokens)| tokens.input.to_string())
        .column("OUTPUT", Fit::Essential, |(_, tokens)| tokens.output.to_string())
        .column("CACHE READ", Fit::Essential, |(_, tokens)| tokens.cache_read.to_string())
        .column("CACHE WRITE", Fit::Essential, |(_, tokens)| tokens.cache_write.to_string());
    lines.extend((!models.is_empty()).then(Line::default));
    lines.extend(by_model.lines(width));
    lines
}

pub fn tokens_by_model(sessions: &[Session]) -> BTreeMap<&str, Tokens> {
    let mut models = BTreeMap::<_, Tokens>::new();
    for (model, tokens) in sessions.iter().flat_map(|session| &session.tokens) {
        *models.entry(model.as_str()).or_default() += *tokens;
    }
    models
}

/// Such as "Edit login.rs".
pub fn last_tool(session: &Session) -> String {
    let words = session.last_tool.iter().flat_map(|tool| [Some(tool.name.as_str()), tool.target.as_deref()]);
    words.flatten().collect::<Vec<_>>().join(" ")
}

pub fn report(facts: &PurgePreflight) -> Vec<Line> {
    fields(rows(facts).into_iter().chain([("fingerprint", facts.fingerprint.as_str().into())]))
}

pub fn brief(facts: &PurgePreflight) -> Vec<Line> {
    fields(rows(facts))
}

fn rows(facts: &PurgePreflight) -> [(&'static str, Line); 6] {
    [
        ("lane", format!("{} ({})", facts.lane, facts.slug).into()),
        ("sessions", facts.counts.sessions.to_string().into()),
        ("events", facts.counts.events.to_string().into()),
        ("token rows", facts.counts.token_rows.to_string().into()),
        ("size", format!("about {}", units::size(facts.counts.bytes_estimate)).into()),
        ("skipped", if facts.active_session_skipped { LIVE_IS_KEPT } else { "" }.into()),
    ]
}

pub fn question(facts: &PurgePreflight) -> Line {
    lane::did("Purge", facts.lane, &facts.slug).plain("? This cannot be undone.")
}

pub fn purged(purged: &Purged) -> Vec<Line> {
    let HistoryCounts { sessions, events, token_rows, .. } = purged.counts;
    let counts = [(sessions, "session"), (events, "event"), (token_rows, "token row")];
    let mut what = counts.map(|(number, noun)| words::count(number, noun)).join(", ");
    if purged.active_session_skipped {
        what += &format!("; {LIVE_IS_KEPT}");
    }
    let done = lane::did("Purged", purged.lane, &purged.slug).plain(format!(": {what}"));
    let reclaim = format!("To give {} back to the disk: ", units::size(purged.reclaimable_bytes));
    let advice = (purged.reclaimable_bytes > 0).then(|| Line::from(reclaim).with(Tone::Strong, "ccamctl vacuum"));
    std::iter::once(done).chain(advice).collect()
}
