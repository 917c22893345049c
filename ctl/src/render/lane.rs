//! Lanes: many in a table, one in full, or one in a sentence.

use ccam_protocol::{
    GitCounts, Holdings, Lane, LaneId, Listed, LiveAgent, Plan, Prepared, Slug, StackState, Stage, Status, Timestamp,
    words,
};

use super::table::{Fit, Table, fields};
use super::{Line, Tone, units, work};

/// `width` is that of the terminal. A pipe gets each count in a column of its own.
pub fn table(lanes: &[Listed], width: Option<usize>) -> Vec<Line> {
    let counted = |pick: fn(GitCounts) -> u64| {
        move |row: &Listed| match (row.git, &row.git_error) {
            _ if width.is_some() => String::new(),
            (Some(counts), _) => pick(counts).to_string(),
            (None, Some(_)) => "?".into(),
            (None, None) => String::new(),
        }
    };
    let has_several = span_repositories(lanes);
    let has_work = lanes.iter().any(|row| row.progress.is_some());
    Table::new(lanes)
        .column("ID", Fit::Essential, |row| row.lane.id.to_string())
        .column("SLUG", Fit::Essential, |row| Line::toned(Tone::Strong, row.lane.slug.as_str()))
        .column("REPO", Fit::Essential, |row| if has_several { repository(&row.lane) } else { Line::default() })
        .column("KIND", if has_work { Fit::Filler } else { Fit::Optional }, |row| row.lane.kind.to_string())
        .column("BRANCH", Fit::Filler, |row| optional(&row.lane.branch))
        .column("STATUS", Fit::Essential, |row| status(row.lane.status))
        .column("STAGE", Fit::Essential, |row| optional(&row.lane.stage))
        .column("GIT", Fit::Essential, |row| width.and_then(|_| git(row)).unwrap_or_default())
        .column("DIRTY", Fit::Essential, counted(|counts| counts.dirty))
        .column("UNTRACKED", Fit::Essential, counted(|counts| counts.untracked))
        .column("UNPUSHED", Fit::Essential, counted(|counts| counts.unpushed))
        .column("WORK", Fit::Essential, work::cell(work::state))
        .column("ON", Fit::Essential, work::cell(work::parent))
        .column("COMMITS", Fit::Optional, work::cell(work::distance))
        .column("LINES", Fit::Optional, work::cell(work::lines))
        .column("CONFLICTS", Fit::Essential, work::cell(work::conflicts))
        .column("TESTS", Fit::Essential, work::cell(work::tests))
        .column("STACK", Fit::Essential, |row| stack(row.stack))
        .column_or("URL", urls, |row| {
            row.lane.ports.values().map(|port| format!(":{port}")).collect::<Vec<_>>().join(" ").into()
        })
        .column("TITLE", Fit::Filler, |row| row.lane.title.as_str())
        .lines(width)
}

pub fn span_repositories<'a>(lanes: impl IntoIterator<Item = &'a Listed>) -> bool {
    let mut sources = lanes.into_iter().filter_map(|row| row.lane.source_repo.as_ref());
    sources.next().is_some_and(|first| sources.any(|other| other != first))
}

pub fn repository(lane: &Lane) -> Line {
    lane.repository().map(Into::into).unwrap_or_default()
}

/// Such as "~3 +1 ↑2", once it has been counted.
pub fn git(row: &Listed) -> Option<Line> {
    let Some(GitCounts { dirty, untracked, unpushed }) = row.git else {
        return row.git_error.as_ref().map(|_| Line::toned(Tone::Bad, "error"));
    };
    let counts = [("~", dirty, Tone::Caution), ("+", untracked, Tone::Caution), ("↑", unpushed, Tone::Accent)];
    let some = counts.into_iter().filter(|(_, number, _)| *number > 0);
    let line = Line::join(some.map(|(sign, number, tone)| Line::toned(tone, format!("{sign}{number}"))), " ");
    Some(if line.is_empty() { Line::toned(Tone::Dim, "clean") } else { line })
}

/// Enough to tell apart lanes that share a name.
pub fn candidates(lanes: &[Lane]) -> Table<'_, Lane> {
    Table::new(lanes)
        .column("ID", Fit::Essential, |lane| lane.id.to_string())
        .column("SLUG", Fit::Essential, |lane| lane.slug.as_str())
        .column("BRANCH", Fit::Optional, |lane| optional(&lane.branch))
        .column("PATH", Fit::Essential, |lane| lane.cwd.as_path())
}

pub fn details(listed: &Listed, now: Timestamp) -> Vec<Line> {
    let Listed { lane, stack: state, stages, holdings, stack_error, progress, .. } = listed;
    let Holdings { own_branch, databases, redis_db, agents, .. } = holdings.clone().unwrap_or_default();
    let mut all = vec![
        ("id", lane.id.to_string().into()),
        ("slug", Line::toned(Tone::Strong, lane.slug.as_str())),
        ("title", lane.title.as_str().into()),
        ("kind", lane.kind.to_string().into()),
        ("path", lane.cwd.as_path().into()),
        ("branch", optional(&lane.branch)),
        ("own branch", optional(&own_branch.filter(|own| Some(own) != lane.branch.as_ref()))),
        ("base", optional(&lane.base_branch)),
        ("source", lane.source_repo.as_deref().map(Line::from).unwrap_or_default()),
        ("created", units::relative(lane.created_at, now).into()),
        ("status", status(lane.status)),
        ("stage", optional(&lane.stage)),
        ("stack", stack(*state)),
        ("slot", lane.slot.map(|slot| slot.to_string()).unwrap_or_default().into()),
    ];
    all.extend(progress.iter().flat_map(work::fields));
    let width = lane.ports.keys().map(String::len).max().unwrap_or(0);
    let port = |(name, port): (&String, &u16)| Line::from(format!("{name:width$}  ")).then(Line::url(&lane.url(*port)));
    all.extend(lane.ports.iter().map(|entry| ("ports", port(entry))));
    all.extend(databases.into_iter().map(|name| ("database", name.into())));
    all.extend(redis_db.map(|number| ("redis", format!("database {number}").into())));
    let live = |it: &LiveAgent| {
        let pid = it.pid.map(|pid| format!("  pid {pid}")).unwrap_or_default();
        Line::from(format!("{}  ", it.agent)).then(status(it.status)).with(Tone::Dim, pid)
    };
    all.extend(agents.iter().map(|agent| ("agents", live(agent))));
    let passed =
        |it: &Stage| Line::from(format!("{}  ", it.stage)).with(Tone::Dim, units::relative(it.entered_at, now));
    all.extend(stages.iter().flatten().map(|stage| ("stages", passed(stage))));
    let failure = |it: &ccam_protocol::LastError| {
        Line::toned(Tone::Bad, &it.message).with(Tone::Dim, format!("  {}", units::relative(it.at, now)))
    };
    all.extend(stack_error.iter().map(|error| ("error", failure(error))));
    all.extend(lane.notes.iter().flat_map(|notes| notes.lines()).map(|line| ("notes", line.into())));
    fields(all)
}

pub fn plan(plan: &Plan) -> Vec<Line> {
    let at = format!(" at {}", words::short(&plan.commit));
    let state = if plan.branch_exists { format!("exists,{at}") } else { "new".into() };
    fields([
        ("path", plan.path.as_path().into()),
        ("branch", format!("{} ({state})", plan.branch).into()),
        ("base", format!("{}{}", plan.base, if plan.branch_exists { "" } else { &at }).into()),
        (
            "disk",
            format!("about {}, of {} free", units::size(plan.estimated_bytes), units::size(plan.free_bytes)).into(),
        ),
    ])
}

/// Such as "Stopped lane 3 (fix-login)".
pub fn did(verb: &str, id: LaneId, slug: &Slug) -> Line {
    Line::from(format!("{verb} lane {id} (")).with(Tone::Strong, slug.as_str()).plain(")")
}

pub fn prepared(verb: &str, Prepared { lane, head, .. }: &Prepared) -> Line {
    let unfinished = if lane.status == Status::Provisioning { "; it is still provisioning" } else { "" };
    did(verb, lane.id, &lane.slug).plain(position(&lane.branch, head)).plain(unfinished)
}

/// Such as " on feat/login at 1a2b3c4d", as far as it is known.
pub(super) fn position(branch: &Option<String>, head: &Option<String>) -> String {
    let branch = branch.iter().map(|branch| format!(" on {branch}"));
    branch.chain(head.iter().map(|head| format!(" at {}", words::short(head)))).collect()
}

pub fn status(status: Status) -> Line {
    let tone = match status {
        Status::Idle => Tone::Plain,
        Status::Running => Tone::Good,
        Status::Provisioning | Status::Waiting => Tone::Caution,
        Status::Failed | Status::Missing => Tone::Bad,
    };
    Line::toned(tone, status.to_string())
}

pub fn stack(stack: StackState) -> Line {
    let tone = match stack {
        StackState::Down => Tone::Dim,
        StackState::Up => Tone::Good,
        StackState::Installing | StackState::Starting | StackState::Stopping => Tone::Caution,
        StackState::Unhealthy | StackState::Failed => Tone::Bad,
    };
    Line::toned(tone, stack.to_string())
}

fn urls(Listed { lane, stack, .. }: &Listed) -> Line {
    let link = |url: String| if stack.is_down() { Line::toned(Tone::Dim, url) } else { Line::url(&url) };
    Line::join(lane.ports.values().map(|port| link(lane.url(*port))), " ")
}

fn optional(text: &Option<String>) -> Line {
    text.as_deref().unwrap_or_default().into()
}
