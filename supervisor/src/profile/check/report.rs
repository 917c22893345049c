//! What a check of a profile knows, and what it has found.

use std::path::Path;

use ccam_protocol::{Environment, Problem};

use crate::git::Git;
use crate::profile::text::read_text;

#[derive(Default)]
pub struct Report(pub Vec<Problem>);

impl Report {
    pub fn add(&mut self, error: bool, (file, line): Place, message: String) {
        let file = Some(file.to_owned()).filter(|file| !file.is_empty());
        // One mistake that is repeated down a file is reported once.
        if !self.0.iter().any(|known| known.file == file && known.message == message && message.contains('$')) {
            self.0.push(Problem {
                error,
                file,
                line: u32::try_from(line).ok().filter(|line| *line > 0),
                message,
                ..Problem::default()
            });
        }
    }

    pub fn error(&mut self, place: Place, message: impl Into<String>) {
        self.add(true, place, message.into());
    }

    pub fn warn(&mut self, place: Place, message: impl Into<String>) {
        self.add(false, place, message.into());
    }

    /// A file that cannot be read is reported, and reads as empty.
    pub fn text(&mut self, dir: &Path, name: &str) -> String {
        let read = read_text(&dir.join(name)).inspect_err(|problem| self.error((name, 0), &problem.message));
        read.ok().flatten().unwrap_or_default()
    }
}

pub const SETTINGS: &str = "profile.env";

pub struct Surroundings<'a> {
    /// Where `ENV_FILES` come from.
    pub source: &'a Path,
    pub git: Option<&'a Git>,
    pub env: &'a Environment,
    pub is_trusted: bool,
    /// The variables that a lane has beside its ports.
    pub lane_variables: &'a [&'a str],
}

/// A file, and a line of it or 0.
pub type Place<'a> = (&'a str, usize);
