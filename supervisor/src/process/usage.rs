//! What a lane's processes have open at one moment. A trial looks again and again, to learn what two lanes share.

use std::collections::{BTreeSet, HashSet};
use std::io;
use std::path::PathBuf;

use super::entry::Connection;
use super::{Stack, sys};

#[derive(Default)]
pub struct Usage {
    /// The connections that they have made to this machine.
    pub connections: BTreeSet<Connection>,
    pub listening: BTreeSet<u16>,
    /// Open files, programs, working directories, and paths among the arguments.
    pub paths: BTreeSet<PathBuf>,
    /// The files that are open for writing.
    pub written: BTreeSet<PathBuf>,
}

impl Stack {
    pub fn usage(&self) -> io::Result<Usage> {
        let (mut usage, mut sockets) = (Usage::default(), HashSet::new());
        for process in self.members()?.iter().filter(|entry| !entry.is_keeper()) {
            sockets.extend(sys::sockets_of(process.pid));
            usage.paths.extend(sys::cwd(process.pid));
            let arguments = sys::command_line(process.pid).unwrap_or_default();
            usage.paths.extend(arguments.split(['\0', '=']).filter(|it| it.starts_with('/')).map(PathBuf::from));
            for (path, is_written) in sys::open_files(process.pid) {
                usage.written.extend(is_written.then(|| path.clone()));
                usage.paths.insert(path);
            }
        }
        if !sockets.is_empty() {
            usage
                .listening
                .extend(sys::all_listeners()?.iter().filter(|it| sockets.contains(&it.id)).map(|it| it.port));
            let made = |it: &Connection| sockets.contains(&it.id) && !usage.listening.contains(&it.from);
            usage.connections = sys::local_connections()?.into_iter().filter(made).collect();
        }
        Ok(usage)
    }
}
