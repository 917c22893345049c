//! A queue in a file, which many processes append to and one empties. Nobody takes a lock, so nobody waits.
//!
//! The reader renames the file before it reads. A writer looks after writing whether that has happened, and if so
//! writes again. Each item therefore arrives at least once, and the reader must recognise a repeat.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Root;

pub struct Spool(PathBuf);

impl Spool {
    pub fn at(path: PathBuf) -> Self {
        Self(path)
    }

    /// Where `agent-hook` leaves its reports.
    pub fn of_hooks(root: &Root) -> Self {
        Self(root.state_dir().join("hooks.spool"))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// A FIFO on which the reader may listen.
    pub fn bell(&self) -> PathBuf {
        self.0.with_extension("bell")
    }

    /// It fails only if nobody listens, or if the reader has yet to hear earlier rings.
    pub fn ring(&self) {
        let bell = File::options().write(true).custom_flags(nix::libc::O_NONBLOCK).open(self.bell());
        let _ = bell.and_then(|mut bell| bell.write(&[0]));
    }

    /// Refuses once the file holds `limit` bytes. It makes no folder.
    pub fn append<T: Serialize>(&self, items: &[T], limit: u64) -> io::Result<()> {
        // The first newline keeps these apart from a line that a full disk cut short.
        let mut lines = vec![b'\n'];
        for item in items {
            serde_json::to_writer(&mut lines, item)?;
            lines.push(b'\n');
        }
        loop {
            let mut file = File::options().append(true).create(true).mode(0o600).open(&self.0)?;
            let opened = file.metadata()?;
            if opened.len() >= limit {
                return Err(ErrorKind::FileTooLarge.into());
            }
            file.write_all(&lines)?;
            match self.0.metadata() {
                Ok(now) if now.ino() == opened.ino() => return Ok(()),
                Err(cause) if cause.kind() != ErrorKind::NotFound => return Err(cause),
                _ => {}
            }
        }
    }

    /// Hands over all that was appended before the call. What `keep` fails on is handed over again next time.
    pub fn drain<T: DeserializeOwned, E>(
        &self,
        mut keep: impl FnMut(Vec<T>) -> Result<(), E>,
    ) -> io::Result<Result<(), E>> {
        let taken = self.0.with_extension("taken");
        for is_left_over in [true, false] {
            let moved = if is_left_over { Ok(()) } else { fs::rename(&self.0, &taken) };
            let lines = match moved.and_then(|()| fs::read(&taken)) {
                Err(cause) if cause.kind() == ErrorKind::NotFound => continue,
                read => read?,
            };
            let lines = lines.split(|&byte| byte == b'\n').filter(|line| !line.is_empty());
            if let Err(failure) = keep(lines.filter_map(|line| serde_json::from_slice(line).ok()).collect()) {
                return Ok(Err(failure));
            }
            fs::remove_file(&taken)?;
        }
        Ok(Ok(()))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn take(spool: &Spool) -> Vec<u32> {
        let mut all = Vec::new();
        let keep = |items: Vec<u32>| {
            all.extend(items);
            Ok::<_, ()>(())
        };
        spool.drain(keep).unwrap().unwrap();
        all
    }

    #[test]
    fn nothing_is_lost_between_many_writers_and_a_busy_reader() {
        let dir = tempfile::tempdir().unwrap();
        let (spool, mut seen) = (&Spool::at(dir.path().join("q")), BTreeSet::new());
        std::thread::scope(|scope| {
            let write = |first: u32| move || (first..first + 1000).for_each(|n| spool.append(&[n], 1 << 20).unwrap());
            let writers: Vec<_> = (0..4).map(|n| scope.spawn(write(n * 1000))).collect();
            while !writers.iter().all(|writer| writer.is_finished()) {
                seen.extend(take(spool));
            }
        });
        seen.extend(take(spool));
        assert_eq!(seen, (0..4000).collect());
    }

    #[test]
    fn a_torn_line_a_failed_reader_and_the_limit_cost_no_other_item() {
        let dir = tempfile::tempdir().unwrap();
        let spool = Spool::at(dir.path().join("q"));
        fs::write(spool.path(), "{\"torn").unwrap();
        spool.append(&[1], 100).unwrap();
        assert_eq!(spool.drain(|_: Vec<u32>| Err("full")).unwrap(), Err("full"));
        spool.append(&[2], 1).unwrap();
        assert_eq!(spool.append(&[3], 1).unwrap_err().kind(), ErrorKind::FileTooLarge);
        assert_eq!((take(&spool), take(&spool)), (vec![1, 2], vec![]));
    }
}
