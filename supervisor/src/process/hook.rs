//! Running a hook under a keeper, relaying its output, and ending it if it must not go on.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::process::Stdio;
use std::time::{Duration, Instant};

use ccam_protocol::Verb;

use super::keeper::launch::HookRun;
use super::pipe::{self, Source};
use super::record::{self, Kind, Record};
use super::table::Family;
use super::{Exit, Interrupt, Stack, ending, keeper, mark};

/// Between SIGTERM and SIGKILL for a hook that timed out or was interrupted.
const GRACE: Duration = Duration::from_secs(2);
/// Longer lines are delivered in pieces.
const LONGEST_LINE: usize = 16 * 1024;

/// After a timeout or an interrupt the hook's own tree has been ended; the services that it spawned have not.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HookEnd {
    Exited(Exit),
    TimedOut,
    Interrupted,
}

impl Stack {
    /// Returns when bash exits, with all that it wrote logged and delivered. Its children may live on.
    pub fn run_hook(&self, hook: HookRun, interrupt: &Interrupt, on_line: &mut dyn FnMut(&str)) -> io::Result<HookEnd> {
        if interrupt.is_raised() {
            return Ok(HookEnd::Interrupted);
        }
        let started = Instant::now();
        let mark = mark::fresh(&self.owner);
        let mut output = self.launch(&hook, &mark)?;
        let mut lines = Lines { partial: Vec::new(), on_line };
        let cut_short = loop {
            let left = hook.timeout.saturating_sub(started.elapsed());
            pipe::await_readable([output.fd(), Some(interrupt.fd())], Some(left))?;
            output.drain(|bytes| lines.feed(bytes))?;
            if output.is_closed() {
                break None;
            } else if interrupt.is_raised() {
                break Some(HookEnd::Interrupted);
            } else if left.is_zero() {
                break Some(HookEnd::TimedOut);
            }
        };
        lines.finish();
        // Or the keeper could block on a pipe that no one reads.
        drop(output);

        let Some(record) = Record::read(&record::hook_path(&self.run_dir, hook.name, &mark)) else {
            return cut_short.ok_or_else(|| io::Error::other(format!("the record of hook {} is gone", hook.name)));
        };
        if let (None, Some(exit)) = (cut_short, record.exit) {
            self.forget_if_spent(&record);
            return Ok(HookEnd::Exited(exit));
        }
        self.end_hook(&record)?;
        cut_short.ok_or_else(|| io::Error::other(format!("the keeper of hook {} was killed", hook.name)))
    }

    /// Ends the hooks that an earlier daemon left running, and returns their names.
    pub fn end_unfinished_hooks(&self) -> io::Result<Vec<String>> {
        let mut names = Vec::new();
        for record in record::all(&self.run_dir)? {
            if record.kind == Kind::Hook && record.process.is_alive() {
                self.end_hook(&record)?;
                names.push(record.name);
            }
        }
        Ok(names)
    }

    /// Returns the hook's output, which its keeper closes once the exit status is on record.
    fn launch(&self, hook: &HookRun, mark: &str) -> io::Result<Source> {
        for dir in [&self.run_dir, &self.log_dir] {
            DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
        }
        let mut launcher = keeper::hook_command(self, hook, mark)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(|error| {
                let (program, cwd) = (self.keeper_program.display(), hook.cwd.display());
                let message = if self.keeper_program.exists() {
                    format!("cannot run {program} in {cwd}: {error}")
                } else {
                    format!(
                        "{program} was moved or deleted since the daemon started; run {}",
                        Verb::DaemonRestart.step()
                    )
                };
                io::Error::new(error.kind(), message)
            })?;
        let (output, complaints) = (launcher.stdout.take(), launcher.stderr.take());
        let status = launcher.wait()?;
        if status.success() {
            return Source::new(output);
        }
        let mut complaint = Vec::new();
        Source::new(complaints)?.drain(|bytes| complaint.extend_from_slice(bytes))?;
        Err(io::Error::other(match String::from_utf8_lossy(&complaint).trim() {
            "" => format!("the keeper of hook {} ended with {}", hook.name, Exit::from(status)),
            complaint => complaint.to_owned(),
        }))
    }

    fn end_hook(&self, record: &Record) -> io::Result<()> {
        let fenced = record::service_keepers(&self.run_dir)?;
        ending::end(Family { fenced, ..self.family(std::slice::from_ref(record)) }, GRACE)?;
        if let Some(record) = Record::read(&record.path(&self.run_dir)) {
            self.forget_if_spent(&record);
        }
        Ok(())
    }

    /// The record of `boot` stays in any case: it is how `down` knows to run `stop`.
    fn forget_if_spent(&self, record: &Record) {
        let nothing_left = || self.family(std::slice::from_ref(record)).members().is_ok_and(|left| left.is_empty());
        if record.released && !record.is_boot() && nothing_left() {
            let _ = fs::remove_file(record.path(&self.run_dir));
        }
    }
}

/// Cuts a stream of bytes into lines of text.
struct Lines<'a> {
    partial: Vec<u8>,
    on_line: &'a mut dyn FnMut(&str),
}

impl Lines<'_> {
    fn feed(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            if byte == b'\n' {
                self.partial.pop_if(|last| *last == b'\r');
                self.deliver();
                continue;
            }
            // A character is at most four bytes, and is not split.
            let slack = if byte & 0xc0 == 0x80 { 3 } else { 0 };
            if self.partial.len() >= LONGEST_LINE + slack {
                self.deliver();
            }
            self.partial.push(byte);
        }
    }

    fn finish(mut self) {
        if !self.partial.is_empty() {
            self.deliver();
        }
    }

    fn deliver(&mut self) {
        (self.on_line)(&String::from_utf8_lossy(&self.partial));
        self.partial.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines_of(chunks: &[&[u8]]) -> Vec<String> {
        let mut all = Vec::new();
        let mut lines = Lines { partial: Vec::new(), on_line: &mut |line| all.push(line.to_owned()) };
        chunks.iter().for_each(|chunk| lines.feed(chunk));
        lines.finish();
        all
    }

    #[test]
    fn lines_span_reads_and_need_no_last_newline() {
        assert_eq!(lines_of(&[b"caf\xc3", b"\xa9\r\n\n\xff", b"end"]), ["café", "", "\u{fffd}end"]);
    }

    #[test]
    fn a_long_line_is_split_between_characters() {
        let long = "€".repeat(LONGEST_LINE);
        let pieces = lines_of(&[long.as_bytes()]);
        assert!(pieces.len() == 3 && pieces.concat() == long);
    }
}
