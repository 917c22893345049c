//! Sessions and their events.

use ccam_protocol::{Agent, HistoryCounts, LaneId, Report, Session, Status, ToolUse};
use rusqlite::{Row, params};

use super::Ledger;
use crate::columns::Text;
use crate::store::Result;

/// What a row takes beside its text: numbers, header and index entry.
const ROW_OVERHEAD: u64 = 28;
const SESSION_BYTES: u64 = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SessionId(pub u32);

impl Ledger<'_> {
    /// An event that is stored already changes nothing.
    pub fn record(&self, lane: LaneId, report: &Report) -> Result<SessionId> {
        let session = self.session(lane, report.agent, &report.session, report.at_ns)?;
        let (tool, target) = report.tool.as_ref().map(|tool| (&tool.name, &tool.target)).unzip();
        let values = params![session.0, report.at_ns, report.hook_pid, report.event, tool, target];
        if self.0.execute("INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?, ?, ?)", values)? {
            let sql = "UPDATE sessions
                SET events = events + 1, first_ns = min(first_ns, ?1), last_ns = max(last_ns, ?1) WHERE id = ?2";
            self.0.execute(sql, params![report.at_ns, session.0])?;
        }
        Ok(session)
    }

    fn session(&self, lane: LaneId, agent: Agent, name: &str, at_ns: i64) -> Result<SessionId> {
        let find = "SELECT id FROM sessions WHERE lane = ? AND agent = ? AND name = ?";
        let add = "INSERT INTO sessions (lane, agent, name, first_ns, last_ns) VALUES (?, ?, ?, ?4, ?4) RETURNING id";
        match self.0.row(find, params![lane.0, Text(agent), name], |row| row.get(0))? {
            Some(id) => Ok(SessionId(id)),
            None => self.0.insert(add, params![lane.0, Text(agent), name, at_ns]).map(SessionId),
        }
    }

    pub fn session_names(&self, lane: LaneId) -> Result<Vec<(SessionId, Agent, String)>> {
        let read = |row: &Row| Ok((SessionId(row.get(0)?), row.get::<_, Text<_>>(1)?.0, row.get(2)?));
        self.0.rows("SELECT id, agent, name FROM sessions WHERE lane = ? ORDER BY id", [lane.0], read)
    }

    /// Newest first, and each as if it had finished: whether it is live is not kept here.
    pub fn sessions(&self, lane: LaneId) -> Result<Vec<Session>> {
        let sql = "SELECT id, agent, name, first_ns / 1000000000, last_ns / 1000000000, events FROM sessions
            WHERE lane = ? ORDER BY first_ns DESC";
        let read = |row: &Row| {
            let session = Session {
                id: row.get(2)?,
                lane,
                agent: row.get::<_, Text<_>>(1)?.0,
                live: false,
                status: Status::Idle,
                pid: None,
                started_at: row.get(3)?,
                last_event_at: row.get(4)?,
                ended_at: row.get(4)?,
                events: row.get(5)?,
                last_tool: None,
                tokens: Default::default(),
            };
            Ok((SessionId(row.get(0)?), session))
        };
        let complete =
            |(id, session)| Ok(Session { last_tool: self.last_tool(id)?, tokens: self.tokens(id)?, ..session });
        self.0.rows(sql, [lane.0], read)?.into_iter().map(complete).collect()
    }

    fn last_tool(&self, session: SessionId) -> Result<Option<ToolUse>> {
        let sql = "SELECT tool, target FROM events WHERE session = ? AND tool NOT NULL ORDER BY at_ns DESC LIMIT 1";
        self.0.row(sql, [session.0], |row| Ok(ToolUse { name: row.get(0)?, target: row.get(1)? }))
    }

    /// Counts the very rows that [`Ledger::delete_session`] deletes.
    pub fn measure(&self, sessions: &[SessionId]) -> Result<HistoryCounts> {
        let events = "SELECT count(*), sum(length(event) + ifnull(length(tool), 0) + ifnull(octet_length(target), 0))
            FROM events WHERE session = ?";
        let tokens = "SELECT count(*), sum(2 * length(message) + length(model)) FROM tokens WHERE session = ?";
        let read = |row: &Row| Ok((row.get::<_, u64>(0)?, row.get::<_, Option<u64>>(1)?.unwrap_or(0)));
        let mut counts = HistoryCounts::default();
        for session in sessions {
            let (events, event_bytes) = self.0.rows(events, [session.0], read)?[0];
            let (token_rows, token_bytes) = self.0.rows(tokens, [session.0], read)?[0];
            counts.sessions += 1;
            counts.events += events;
            counts.token_rows += token_rows;
            counts.bytes_estimate += SESSION_BYTES + event_bytes + token_bytes + (events + token_rows) * ROW_OVERHEAD;
        }
        Ok(counts)
    }

    /// Its events, token rows and places in transcripts go with it.
    pub fn delete_session(&self, session: SessionId) -> Result<()> {
        self.0.execute("DELETE FROM sessions WHERE id = ?", [session.0]).map(drop)
    }

    pub fn lanes(&self) -> Result<Vec<LaneId>> {
        self.0.rows("SELECT DISTINCT lane FROM sessions", [], |row| row.get(0).map(LaneId))
    }

    pub fn delete_lane(&self, lane: LaneId) -> Result<()> {
        self.0.execute("DELETE FROM sessions WHERE lane = ?", [lane.0]).map(drop)
    }
}
