//! How a keeper is told what to do: its arguments and environment, written and read in this one place.
//!
//! After an upgrade an old daemon starts new keepers, so this may be added to but not changed.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use ccam_protocol::settings;

use crate::process::mark;
use crate::process::record::Kind;

pub(super) const PROGRAM: &str = "CCAM_KEEPER";
pub(super) const RUN_DIR: &str = "CCAM_KEEPER_RUN_DIR";
pub(super) const LOG_DIR: &str = "CCAM_KEEPER_LOG_DIR";
pub(super) const RESTART: &str = "CCAM_KEEPER_RESTART";
pub(super) const DESCRIPTOR_LIMIT: &str = "CCAM_KEEPER_NOFILE";

const LONGEST_NAME: usize = 64;

pub(super) struct Job {
    pub kind: Kind,
    pub name: String,
    pub program: OsString,
    pub args: Vec<OsString>,
    pub run_dir: PathBuf,
    pub log_dir: PathBuf,
    pub mark: String,
    pub restart: bool,
    pub descriptor_limit: Option<nix::libc::rlim_t>,
    pub umask: Option<u32>,
}

impl Job {
    pub fn parse(mut args: Vec<OsString>) -> io::Result<Self> {
        if args.len() == 2 {
            let mut words = Vec::new();
            io::stdin().read_to_end(&mut words)?;
            let words = words.strip_suffix(b"\0").unwrap_or_default().split(|byte| *byte == 0);
            args.extend(words.skip(1).map(|word| OsStr::from_bytes(word).into()));
        }
        let mut args = args.into_iter();
        let (Some(kind), Some(name), Some(program)) = (args.next(), args.next(), args.next()) else {
            return Err(io::Error::other("usage: harness_spawn NAME COMMAND [ARG...]"));
        };
        let kind = if kind == "hook" { Kind::Hook } else { Kind::Service };
        let name = name.to_string_lossy().into_owned();
        let mut mark = required(mark::VARIABLE)?.to_string_lossy().into_owned();
        if kind == Kind::Service {
            check_service_name(&name)?;
            // A mark of its own, so that ending the hook by mark does not end the service.
            mark = mark::fresh(mark::stem(&mark));
        }
        Ok(Self {
            kind,
            name,
            program,
            args: args.collect(),
            run_dir: required(RUN_DIR)?.into(),
            log_dir: required(LOG_DIR)?.into(),
            mark,
            restart: kind == Kind::Service && env::var_os(RESTART).is_some_and(|policy| policy == "on-failure"),
            // A service keeps whatever its hook has set since.
            umask: env::var_os(settings::UMASK).filter(|_| kind == Kind::Hook).and_then(|it| settings::umask(&it)),
            descriptor_limit: env::var(DESCRIPTOR_LIMIT)
                .ok()
                .filter(|_| kind == Kind::Hook)
                .and_then(|n| n.parse().ok()),
        })
    }
}

fn required(variable: &str) -> io::Result<OsString> {
    env::var_os(variable).ok_or_else(|| io::Error::other(format!("{variable} is not set; this works only in a hook")))
}

fn check_service_name(name: &str) -> io::Result<()> {
    let plain = |c: char| c.is_ascii_alphanumeric() || c == '_';
    if name.len() > LONGEST_NAME || !name.starts_with(plain) || !name.chars().all(|c| plain(c) || "-.".contains(c)) {
        return Err(io::Error::other(format!(
            "{name:?} cannot name a service: use up to {LONGEST_NAME} letters, digits, '_', '-' and '.', \
             starting with a letter or digit"
        )));
    }
    if name.to_ascii_lowercase().parse::<ccam_protocol::Hook>().is_ok() {
        return Err(io::Error::other(format!("{name:?} is the name of a hook and its log; try \"{name}-service\"")));
    }
    Ok(())
}

pub fn failed(verb: &str, object: impl Display, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot {verb} {object}: {error}"))
}
