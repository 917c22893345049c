//! The standard streams that a keeper gives its command.
//!
//! A service must behave as it does in a terminal. Programs hold back their output unless it goes to one, so it goes to
//! a pseudo-terminal. Watchers such as esbuild exit when their input ends, so the input is a pipe that stays open. It is
//! not the terminal too, since programs would then ask questions that nobody can answer.

use std::fs::File;
use std::io::{self, PipeWriter};
use std::os::fd::OwnedFd;
use std::process::Command;

use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::pty::{Winsize, openpty};
use nix::sys::termios::{OutputFlags, SetArg, tcgetattr, tcsetattr};

use crate::process::pipe::Source;
use crate::process::record::Kind;

/// Wide, so that lines are not wrapped, and low, since some servers clear the screen by printing a blank line a row.
const SIZE: Winsize = Winsize { ws_row: 2, ws_col: 250, ws_xpixel: 0, ws_ypixel: 0 };

/// The command's ends of its streams.
pub(super) struct CommandEnds {
    input: OwnedFd,
    output: OwnedFd,
}

pub(super) struct Streams {
    pub command_ends: CommandEnds,
    pub output: Source,
    /// Nothing is written to it. While it is held, a service's input does not end.
    pub open_input: Option<PipeWriter>,
}

impl Streams {
    pub fn open(kind: Kind) -> io::Result<Self> {
        let pipe = || io::pipe().map(|(reader, writer)| (reader.into(), writer.into()));
        let ((ours, output), input, open_input) = match kind {
            Kind::Hook => (pipe()?, File::open("/dev/null")?.into(), None),
            Kind::Service => {
                let (reader, writer) = io::pipe()?;
                // Some sandboxes have no pseudo-terminals, and a service that runs with a late log beats none.
                (terminal().or_else(|_| pipe())?, reader.into(), Some(writer))
            }
        };
        Ok(Self { command_ends: CommandEnds { input, output }, output: Source::new(Some(ours))?, open_input })
    }
}

impl CommandEnds {
    pub fn attach(&self, command: &mut Command) -> io::Result<()> {
        command.stdin(self.input.try_clone()?).stdout(self.output.try_clone()?).stderr(self.output.try_clone()?);
        Ok(())
    }
}

/// Our end, then the command's. It passes bytes on as they are, with no carriage returns added.
fn terminal() -> io::Result<(OwnedFd, OwnedFd)> {
    let ends = openpty(&SIZE, None)?;
    for end in [&ends.master, &ends.slave] {
        fcntl(end, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
    }
    let mut settings = tcgetattr(&ends.slave)?;
    settings.output_flags.remove(OutputFlags::OPOST);
    tcsetattr(&ends.slave, SetArg::TCSANOW, &settings)?;
    Ok((ends.master, ends.slave))
}
