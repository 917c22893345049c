//! Token usage, read from where each transcript was last left. Nothing else in a transcript is kept.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use ccam_protocol::{Agent, Tokens};
use ccam_state::{Cursor, Ledger, SessionId, StoreError, Transcript, Usage};
use serde::Deserialize;

/// A longer line is an attachment or a tool's output, never a model's message.
const MAX_LINE: u64 = 16 << 20;

pub fn follow(ledger: &Ledger, session: SessionId, agent: Agent) -> Result<(), StoreError> {
    let mut transcripts = ledger.transcripts(session)?;
    let mut found: Vec<_> = transcripts.iter().flat_map(|transcript| of_subagents(&transcript.path)).collect();
    found.retain(|path| transcripts.iter().all(|known| known.path != *path));
    transcripts.extend(found.into_iter().map(|path| Transcript { path, cursor: Cursor::default() }));
    for mut transcript in transcripts {
        let before = transcript.cursor.clone();
        // One that is not written yet, or has been deleted, has nothing new.
        let Ok(usages) = read_on(agent, &mut transcript) else { continue };
        usages.iter().try_for_each(|usage| ledger.count(session, usage))?;
        if transcript.cursor != before {
            ledger.advance(session, &transcript)?;
        }
    }
    Ok(())
}

/// Claude Code keeps them in a folder that is named after the session's own.
fn of_subagents(transcript: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = walkdir::WalkDir::new(transcript.with_extension("").join("subagents")).into_iter().flatten();
    entries.map(walkdir::DirEntry::into_path).filter(|path| path.to_str().is_some_and(|it| it.ends_with(".jsonl")))
}

fn read_on(agent: Agent, Transcript { path, cursor }: &mut Transcript) -> io::Result<Vec<Usage>> {
    let found = path.metadata()?;
    if found.ino() != cursor.inode || found.len() < cursor.offset {
        *cursor = Cursor { inode: found.ino(), ..Cursor::default() };
    }
    let (mut usages, mut line) = (Vec::new(), Vec::new());
    if !found.is_file() || found.len() == cursor.offset {
        return Ok(usages);
    }
    let mut reader = BufReader::with_capacity(64 << 10, File::open(&path)?);
    reader.seek(SeekFrom::Start(cursor.offset))?;
    loop {
        line.clear();
        let length = reader.by_ref().take(MAX_LINE).read_until(b'\n', &mut line)? as u64;
        if length < MAX_LINE && !line.ends_with(b"\n") {
            return Ok(usages);
        }
        cursor.offset += length;
        usages.extend(match agent {
            Agent::Claude => claude(&line),
            Agent::Codex => codex(&line, cursor, path),
        });
    }
}

/// The two agents' names for the counts. They are 32 bits wide, so that no sum of them can overflow.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Counts {
    input_tokens: u32,
    output_tokens: u32,
    #[serde(alias = "cached_input_tokens")]
    cache_read_input_tokens: Option<u32>,
    #[serde(alias = "cache_write_input_tokens")]
    cache_creation_input_tokens: Option<u32>,
}

impl From<Counts> for Tokens {
    fn from(counts: Counts) -> Self {
        Self {
            input: counts.input_tokens.into(),
            output: counts.output_tokens.into(),
            cache_read: counts.cache_read_input_tokens.unwrap_or(0).into(),
            cache_write: counts.cache_creation_input_tokens.unwrap_or(0).into(),
        }
    }
}

fn claude(line: &[u8]) -> Option<Usage> {
    #[derive(Deserialize)]
    struct Line {
        message: Message,
    }
    #[derive(Deserialize)]
    struct Message {
        id: String,
        model: String,
        usage: Counts,
    }
    let Message { id, model, usage } = serde_json::from_slice::<Line>(line).ok()?.message;
    (model != "<synthetic>").then(|| Usage { message: id, model, tokens: usage.into() })
}

/// Codex's responses have no id here. A turn and the running total name one, in a fork's copy of it too.
fn codex(line: &[u8], cursor: &mut Cursor, path: &Path) -> Option<Usage> {
    #[derive(Deserialize)]
    struct Line {
        r#type: String,
        payload: Payload,
    }
    #[derive(Deserialize)]
    struct Payload {
        model: Option<String>,
        turn_id: Option<String>,
        info: Option<Info>,
    }
    #[derive(Deserialize)]
    struct Info {
        total_token_usage: Total,
        last_token_usage: Counts,
    }
    #[derive(Deserialize)]
    struct Total {
        total_tokens: u64,
    }
    let Line { r#type, payload } = serde_json::from_slice(line).ok()?;
    if r#type == "turn_context" {
        (cursor.model, cursor.turn) = (payload.model, payload.turn_id);
    }
    let Info { total_token_usage: Total { total_tokens }, last_token_usage } = payload.info?;
    // The last count is said again whenever the rate limits are.
    if std::mem::replace(&mut cursor.running_total, total_tokens) == total_tokens {
        return None;
    }
    let mut tokens = Tokens::from(last_token_usage);
    // Its input includes what was cached.
    tokens.input = tokens.input.saturating_sub(tokens.cache_read + tokens.cache_write);
    let turn = cursor.turn.clone().unwrap_or_else(|| path.to_string_lossy().into());
    let model = cursor.model.clone().unwrap_or_else(|| "unknown".into());
    Some(Usage { message: format!("{turn}:{total_tokens}"), model, tokens })
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..Default::default() })]

        #[test]
        fn each_line_is_read_once_wherever_the_writer_pauses(piece in 1..300usize, noise in "[^\n]{0,30}") {
            let line = |n| format!(r#"{{"message":{{"id":"m{n}","model":"é","usage":{{"output_tokens":{n}}}}}}}"#);
            let text: String = (1..=5).map(|n| format!("{}\r\n{noise}\n", line(n))).collect();
            let mut file = tempfile::NamedTempFile::new().unwrap();
            let mut transcript = Transcript { path: file.path().into(), cursor: Cursor::default() };
            let mut outputs = Vec::new();
            for piece in text.as_bytes().chunks(piece) {
                file.write_all(piece).unwrap();
                outputs.extend(read_on(Agent::Claude, &mut transcript).unwrap().iter().map(|it| it.tokens.output));
            }
            prop_assert_eq!(outputs, [1, 2, 3, 4, 5]);
        }
    }
}
