//! A log of bounded size: `NAME.log`, and before it `NAME.log.1`. Writing never fails the writer.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

/// The most bytes in one log file. With its predecessor, a log takes twice this at most.
pub const LOG_CAP: u64 = 4 << 20;

pub(super) struct Log {
    path: PathBuf,
    file: File,
    size: u64,
    cap: u64,
}

impl Log {
    /// Starts an empty log; the last one becomes its predecessor.
    pub fn start(path: PathBuf, cap: u64) -> io::Result<Self> {
        Ok(Self { file: replace(&path)?, path, size: 0, cap })
    }

    /// What cannot be written, on a full disk say, is dropped: a service must not stall for its log.
    pub fn write(&mut self, mut bytes: &[u8]) {
        while self.size + bytes.len() as u64 > self.cap {
            let room = &bytes[..(self.cap - self.size) as usize];
            // Break between lines where there is a choice.
            let cut = match room.iter().rposition(|&byte| byte == b'\n') {
                Some(newline) => newline + 1,
                None if self.size == 0 => room.len(),
                None => 0,
            };
            let _ = self.file.write_all(&bytes[..cut]);
            bytes = &bytes[cut..];
            self.rotate();
        }
        let _ = self.file.write_all(bytes);
        self.size += bytes.len() as u64;
    }

    fn rotate(&mut self) {
        // The name may have passed to a later run of the same hook, whose log is not ours to move.
        let taken = matches!((fs::metadata(&self.path), self.file.metadata()), (Ok(named), Ok(ours)) if named.ino() != ours.ino());
        match (!taken).then(|| replace(&self.path)) {
            Some(Ok(file)) => self.file = file,
            _ => drop(self.file.set_len(0)),
        }
        self.size = 0;
    }
}

fn replace(path: &Path) -> io::Result<File> {
    let previous = path.with_added_extension("1");
    if path.symlink_metadata().is_ok() {
        // Renaming over a file would make ext4 write the log out first.
        let _ = fs::remove_file(&previous);
        let _ = fs::rename(path, previous);
    }
    File::options().append(true).create(true).mode(0o600).custom_flags(nix::libc::O_NOFOLLOW).open(path)
}
