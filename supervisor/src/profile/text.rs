//! Reads a profile's small text files.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use ccam_protocol::{Code, Error};
use regex_lite::Regex;

use crate::failure::{Context, Result, if_present};

pub const MAX_FILE_BYTES: u64 = 1 << 20;

pub fn pattern(fixed: &str) -> Regex {
    Regex::new(fixed).expect("a valid pattern")
}

pub fn bad_line(file: &Path, line: usize, problem: impl std::fmt::Display) -> Error {
    Error::new(Code::BadProfile, format!("{}:{line}: {problem}", file.display())).hint("fix that line, and try again")
}

pub fn read_text(file: &Path) -> Result<Option<String>> {
    let unusable =
        |problem: &str, hint: &str| Error::new(Code::BadProfile, format!("{} {problem}", file.display())).hint(hint);
    let Some(metadata) = if_present(file.metadata()).at("read", file)? else { return Ok(None) };
    if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
        return Err(unusable("is not a plain file of at most 1 MiB", "check that it is the file you meant"));
    }
    let mut bytes = Vec::new();
    File::open(file).and_then(|mut opened| opened.read_to_end(&mut bytes)).at("read", file)?;
    String::from_utf8(bytes).map(Some).map_err(|_| unusable("is not UTF-8 text", "save it as UTF-8"))
}
