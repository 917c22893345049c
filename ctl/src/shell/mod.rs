//! The user's shell: completion, a lane's variables, and moving it into and out of lanes.
//!
//! No program can change its parent's directory. The function that `shell-init` defines names a file, we write a path
//! there, and the function goes to it.

pub mod completion;
pub mod exports;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use ccam_protocol::ask::{self, Ask};
use ccam_protocol::request::Show;
use ccam_protocol::{Code, Error, Reply, Status, settings};

use crate::context::Context;
use crate::render::Ui;
use crate::result::Result;

#[derive(Clone, Copy, Debug, PartialEq, strum::Display, clap::ValueEnum)]
#[strum(serialize_all = "lowercase")]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
}

impl Shell {
    pub fn functions(self) -> String {
        match self {
            Self::Bash => [include_str!("follow.sh"), include_str!("functions.sh"), include_str!("lane.bash")].concat(),
            Self::Zsh => [include_str!("follow.sh"), include_str!("functions.sh"), include_str!("lane.zsh")].concat(),
            Self::Fish => [include_str!("follow.fish"), include_str!("functions.fish")].concat(),
        }
    }
}

/// Prints the reply, and sends the shell to the lane that it says is ready.
pub fn enter<A>(cx: &mut Context, ask: &Ask<A>, reply: Reply, print: impl FnOnce(&mut Ui, A)) -> Result {
    if let Reply::Prepared(prepared) = &reply
        && prepared.lane.status != Status::Provisioning
        && !std::env::current_dir().is_ok_and(|here| here.starts_with(&prepared.lane.cwd))
    {
        send_to(cx, &same_place_in(&prepared.lane.cwd));
    }
    cx.ui.answer(ask, reply, print)
}

/// The folder of that worktree which matches the one that the shell stands in, or else its top.
fn same_place_in(worktree: &Path) -> PathBuf {
    let here = std::env::current_dir().unwrap_or_default();
    let top = here.ancestors().find(|folder| folder.join(".git").exists());
    let twin = top.and_then(|top| here.strip_prefix(top).ok()).map(|inner| worktree.iter().chain(inner).collect());
    twin.filter(|twin: &PathBuf| twin.is_dir()).unwrap_or(worktree.into())
}

/// Whether the shell's function is listening. The first folder that it is told stands.
pub fn send_to(cx: &Context, dir: &Path) -> bool {
    let Some(note) = cx.env().get(OsStr::new(settings::CD_FILE)) else { return false };
    std::fs::metadata(note).is_ok_and(|it| it.len() == 0) && std::fs::write(note, dir.as_os_str().as_bytes()).is_ok()
}

/// Runs the user's shell in `dir` until it ends, without the variables of any other lane.
pub fn open_in(cx: &Context, dir: &Path) -> Result {
    let program = cx.variable("SHELL").filter(|shell| !shell.is_empty()).unwrap_or_else(|| "/bin/sh".into());
    let mut command = Command::new(&program);
    let inherited = cx.variable(settings::LANE_VARIABLES).unwrap_or_default();
    for name in inherited.split_whitespace().chain([settings::LANE_VARIABLES, settings::CD_FILE]) {
        command.env_remove(name);
    }
    let failed = |cause| Error::new(Code::Io, format!("cannot run {program} in {}: {cause}", dir.display()));
    command.current_dir(dir).env("PWD", dir).status().map(drop).map_err(failed)
}

/// If `command` deletes the folder that the shell stands in, sends the shell up within the lane, or to the same place
/// in its source.
pub fn keep_on_firm_ground(cx: &mut Context, command: impl FnOnce(&mut Context) -> Result) -> Result {
    let current_lane = |cx: &Context| {
        let shown = cx.ask_quietly(ask::show(Show::brief(None))).ok()?;
        Some(shown.lane)
    };
    let stood_in = cx.env().contains_key(OsStr::new(settings::CD_FILE)).then(|| current_lane(cx)).flatten();
    let before = std::env::current_dir();
    let result = command(cx);
    if let (Some(lane), Ok(before)) = (stood_in, before)
        && (!before.exists() || std::env::current_dir().is_err())
    {
        let inner = before.strip_prefix(&lane.cwd).unwrap_or(Path::new(""));
        let tops = std::iter::once(&lane.cwd).chain(&lane.source_repo);
        let mut refuges =
            tops.flat_map(|top| inner.ancestors().map(|inner| top.iter().chain(inner).collect::<PathBuf>()));
        refuges.find(|dir| dir.is_dir()).inspect(|dir| _ = send_to(cx, dir));
    }
    result
}
