//! Servers that the first client starts and that all later ones share. A hook may happen to be that first client, and
//! ending the server would take the user's other work with it.

use std::collections::{HashMap, HashSet};

use super::entry::Entry;
use super::sys;

const PROGRAMS: [&str; 8] = ["tmux", "tmux: server", "screen", "sccache", "ssh-agent", "gpg-agent", "watchman", "adb"];
/// For those that run under a general name: that name's start, and a part of their command line.
const COMMAND_LINES: [(&str, &str); 5] = [
    ("ssh", "[mux]"),
    ("PM2", "God Daemon"),
    ("node", "God Daemon"),
    ("java", "GradleDaemon"),
    ("java", "KotlinCompileDaemon"),
];

fn is_shared_server(entry: &Entry) -> bool {
    let has_in_line = |part| sys::command_line(entry.pid).is_some_and(|line| line.contains(part));
    PROGRAMS.contains(&entry.name.as_str())
        || COMMAND_LINES.iter().any(|(name, part)| entry.name.starts_with(name) && has_in_line(part))
}

/// The pids of those servers and of all that runs under them. One that `is_service` was started on purpose.
pub(super) fn with_descendants(
    table: &[Entry],
    children: &HashMap<i32, Vec<&Entry>>,
    is_service: impl Fn(&Entry) -> bool,
) -> HashSet<i32> {
    let mut pending: Vec<_> = table.iter().filter(|entry| !is_service(entry) && is_shared_server(entry)).collect();
    let mut pids = HashSet::new();
    while let Some(entry) = pending.pop() {
        if pids.insert(entry.pid) {
            pending.extend(children.get(&entry.pid).into_iter().flatten().filter(|child| !is_service(child)));
        }
    }
    pids
}
