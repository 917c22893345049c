//! Saved Redis keys: a folder of numbered files, in which a later copy of a key replaces an earlier one.
//!
//! A file is a run of entries. Each is the milliseconds left to live (0 for ever), then the name and Redis's own
//! `DUMP` of the value or the commands that make it, each after its length. Numbers are 8 bytes, big-endian.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use crate::failure::{Context, Result};
use crate::files;

pub struct Key {
    pub name: Vec<u8>,
    pub ttl_ms: u64,
    pub dump: Vec<u8>,
}

pub type Sink<'a> = &'a mut dyn FnMut(Key) -> Result<()>;

fn parts(folder: &Path) -> impl Iterator<Item = PathBuf> {
    (1u32..).map(|number| folder.join(number.to_string()))
}

/// Adds one file, whole or not at all, that only the owner can read. Returns its size.
pub fn append(folder: &Path, fill: impl FnOnce(Sink) -> Result<()>) -> Result<u64> {
    files::create_private_dir(folder)?;
    let mut out = BufWriter::new(tempfile::NamedTempFile::new_in(folder).at("write in", folder)?);
    fill(&mut |Key { name, ttl_ms, dump }| {
        let length = |bytes: &[u8]| (bytes.len() as u64).to_be_bytes();
        let fields: [&[u8]; 5] = [&ttl_ms.to_be_bytes(), &length(&name), &name, &length(&dump), &dump];
        fields.iter().try_for_each(|field| out.write_all(field)).at("write in", folder)
    })?;
    let path = parts(folder).find(|path| !path.exists()).unwrap_or_default();
    let written = out.into_inner().at("write", &path)?;
    // The flush that follows is on another disk, and may outlast a power cut.
    written.as_file().sync_all().at("write", &path)?;
    Ok(written.persist(&path).at("write", &path)?.metadata().at("examine", &path)?.len())
}

pub fn has_parts(folder: &Path) -> bool {
    parts(folder).take(1).any(|path| path.exists())
}

pub fn read(folder: &Path, each: Sink) -> Result<()> {
    for path in parts(folder).take_while(|path| path.exists()) {
        let mut file = BufReader::new(File::open(&path).at("read", &path)?);
        while !file.fill_buf().at("read", &path)?.is_empty() {
            each(entry(&mut file).at("read", &path)?)?;
        }
    }
    Ok(())
}

fn entry(file: &mut impl Read) -> io::Result<Key> {
    Ok(Key { ttl_ms: number(file)?, name: bytes(file)?, dump: bytes(file)? })
}

fn number(file: &mut impl Read) -> io::Result<u64> {
    let mut bytes = [0; 8];
    file.read_exact(&mut bytes).map(|()| u64::from_be_bytes(bytes))
}

fn bytes(file: &mut impl Read) -> io::Result<Vec<u8>> {
    let (length, mut bytes) = (number(file)?, Vec::new());
    let found = file.take(length).read_to_end(&mut bytes)?;
    if found as u64 == length { Ok(bytes) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}
