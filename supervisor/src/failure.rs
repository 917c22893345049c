//! Turns the failures of the operating system into errors that name what we were doing.

use std::io::{self, ErrorKind};
use std::path::Path;

use ccam_protocol::{Code, Error, Verb, advice};

pub type Result<T, E = Error> = std::result::Result<T, E>;

pub trait Context<T> {
    /// Reads as "cannot `attempt`: cause".
    fn to(self, attempt: &str) -> Result<T>;
    /// Reads as "cannot `verb` `path`: cause".
    fn at(self, verb: &str, path: &Path) -> Result<T>;
}

impl<T, E: Into<io::Error>> Context<T> for Result<T, E> {
    fn to(self, attempt: &str) -> Result<T> {
        self.map_err(|cause| io_error(attempt, cause.into()))
    }

    fn at(self, verb: &str, path: &Path) -> Result<T> {
        self.map_err(|cause| io_error(&format!("{verb} {}", path.display()), cause.into()))
    }
}

fn io_error(attempt: &str, cause: io::Error) -> Error {
    let message = format!("cannot {attempt}: {cause}");
    match cause.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => no_space(message),
        ErrorKind::PermissionDenied => Error::new(Code::Io, message).hint("check its owner and mode, then try again"),
        _ => Error::new(Code::Io, message),
    }
}

pub fn no_space(message: String) -> Error {
    Error::new(Code::NoSpace, message).hint(advice![
        "free some disk space and try again; ",
        Verb::Gc,
        " drops what has expired"
    ])
}

pub fn internal(what: impl std::fmt::Display) -> Error {
    Error::new(Code::Internal, format!("ccamd failed inside: {what}"))
        .hint("try again; if it happens again, report it with the end of .state/ccamd.log in LANES_ROOT")
}

/// Makes a missing file an answer instead of a failure.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}
