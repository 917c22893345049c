//! Reads a lane's logs, and goes on reading them through rotations and restarts.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;

use ccam_protocol::{LogLine, Logs};

use super::logs;
use crate::host::SlotDir;
use crate::lane::log_tail;

/// The most that one round reads from one log, so that a flood in one does not starve the others.
const ROUND: usize = 256 << 10;

pub struct Follower {
    dir: SlotDir,
    /// The one log to follow, once it exists. Without it, every service is followed, even one that starts later.
    only: Option<String>,
    cursors: BTreeMap<String, Cursor>,
}

struct Cursor {
    path: PathBuf,
    file: File,
    offset: u64,
    unfinished_line: Vec<u8>,
}

impl Follower {
    /// Also gives the last `count` lines of each log. Following starts exactly where they end.
    pub fn start(dir: SlotDir, services: Vec<String>, only: Option<String>, count: usize) -> (Self, Logs) {
        let (mut cursors, mut lines) = (BTreeMap::new(), Vec::new());
        for service in &services {
            let Some(mut cursor) = Cursor::open(dir.log(service)) else { continue };
            cursor.offset = log_tail::length(&cursor.file);
            let tail = log_tail::tail(&cursor.path, &cursor.file, cursor.offset, count);
            lines.extend(tail.into_iter().map(|line| LogLine { service: service.clone(), line }));
            cursors.insert(service.clone(), cursor);
        }
        let available = logs::names(&dir);
        (Self { dir, only, cursors }, Logs { services, available, lines })
    }

    pub fn folder(&self) -> PathBuf {
        self.dir.logs()
    }

    /// The new whole lines, and whether more may already be waiting.
    pub fn advance(&mut self) -> (Vec<LogLine>, bool) {
        for name in logs::names(&self.dir) {
            let is_wanted = self.only.as_ref().map_or(logs::is_service(&name), |only| *only == name);
            if is_wanted && !self.cursors.contains_key(&name) {
                self.cursors.extend(Cursor::open(self.dir.log(&name)).map(|cursor| (name, cursor)));
            }
        }
        let (mut lines, mut has_more) = (Vec::new(), false);
        for (service, cursor) in &mut self.cursors {
            has_more |= cursor.advance(&mut |line| lines.push(LogLine { service: service.clone(), line }));
        }
        (lines, has_more)
    }
}

impl Cursor {
    fn open(path: PathBuf) -> Option<Self> {
        Some(Self { file: log_tail::open(&path)?, path, offset: 0, unfinished_line: Vec::new() })
    }

    fn advance(&mut self, emit: &mut dyn FnMut(String)) -> bool {
        // Looked for first: once it exists, nothing more is written to the file that we hold.
        let successor = self.successor();
        let mut bytes = vec![0; ROUND];
        let read = self.file.read_at(&mut bytes, self.offset).unwrap_or(0);
        self.offset += read as u64;
        self.unfinished_line.extend_from_slice(&bytes[..read]);
        let was_cut_for_size = self.offset >= crate::process::LOG_CAP / 2;
        let ends_here = self.unfinished_line.len() >= ROUND || read == 0 && successor.is_some() && !was_cut_for_size;
        let last_break = self.unfinished_line.iter().rposition(|byte| *byte == b'\n').map(|place| place + 1);
        let whole = last_break.unwrap_or(if ends_here { self.unfinished_line.len() } else { 0 });
        String::from_utf8_lossy(&self.unfinished_line[..whole]).lines().for_each(|line| emit(line.into()));
        self.unfinished_line.drain(..whole);
        match successor {
            Some(next) if read == 0 => (self.file, self.offset) = (next, 0),
            None => return read == ROUND,
            Some(_) => {}
        }
        true
    }

    /// The file that follows ours: the rotated one if we have missed a whole file, else the current one.
    fn successor(&self) -> Option<File> {
        let inode = |file: &File| file.metadata().map(|metadata| metadata.ino()).ok();
        let is_another = |file: &File| inode(file) != inode(&self.file);
        let current = log_tail::open(&self.path).filter(is_another)?;
        Some(log_tail::rotated(&self.path).filter(is_another).unwrap_or(current))
    }
}
