//! What is said of a command line that does not parse.

use std::ffi::OsString;

use ccam_protocol::{Code, Error};
use clap::error::{ContextKind, ContextValue, ErrorKind};

/// What other tools call our commands. The nearest spelling would mislead: for `restart` it is `reset`.
const OTHER_NAMES: [(&[&str], &str); 13] = [
    (&["push", "commit"], "a lane is an ordinary git worktree, so use git in it"),
    (&["rebase", "pull"], "`ccamctl sync` rebases a lane on its base"),
    (&["start", "restart"], "`ccamctl up` starts a lane's stack, or restarts it"),
    (&["stop", "kill"], "`ccamctl down` stops a lane's stack"),
    (&["status", "ps", "ls"], "`ccamctl list` shows the lanes, and `ccamctl runtime` one lane's stack"),
    (&["new", "create"], "`ccamctl add` makes a lane"),
    (&["rm", "delete"], "`ccamctl remove` takes a lane away"),
    (&["restore"], "`ccamctl undo` brings back a reset or a removal"),
    (&["init"], "`ccamctl profile init` writes the project's profile"),
    (&["exec", "shell"], "`ccamctl run LANE -- COMMAND` runs a command in a lane"),
    (&["switch", "cd", "checkout"], "`lane NAME` goes to a lane, once `ccamctl shell-init` is in your shell's file"),
    (&["open"], "`ccamctl runtime` shows a lane's URLs, and `o` in `ccamctl dash` opens one"),
    (&["version"], "`ccamctl --version` prints the version"),
];

/// What one word too many most often means.
const SPARE_WORDS: [(&[&str], &str); 5] = [
    (&["run"], "put `--` before the command: ccamctl run LANE -- COMMAND"),
    (&["hook"], "put `--` before the hook's arguments: ccamctl hook NAME LANE -- ARG"),
    (&["add"], "quote a title of several words: ccamctl add \"Fix the footer\""),
    (&["logs"], "name a service with --service: ccamctl logs LANE --service NAME"),
    (&["remove", "reset"], "name one lane, and join blockers to --force with `=`: --force=locked"),
];

pub fn with_tip(mut error: clap::Error, args: &[OsString]) -> clap::Error {
    let is_a_word = || error.get(ContextKind::InvalidArg).is_some_and(|arg| !arg.to_string().starts_with('-'));
    let tips: &[_] = match error.kind() {
        ErrorKind::InvalidSubcommand => &OTHER_NAMES,
        ErrorKind::UnknownArgument if is_a_word() => &SPARE_WORDS,
        _ => &[],
    };
    let command = command_name(args).unwrap_or_default();
    if let Some((_, tip)) = tips.iter().find(|(names, _)| names.contains(&command)) {
        error.remove(ContextKind::SuggestedSubcommand);
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![(*tip).into()]));
    }
    error
}

pub fn command_name(args: &[OsString]) -> Option<&str> {
    args.iter().skip(1).find(|arg| *arg != "--json")?.to_str()
}

/// What follows `--` is not ours.
pub fn asks_for_json(args: &[OsString]) -> bool {
    args.iter().take_while(|arg| *arg != "--").any(|arg| arg == "--json")
}

pub fn to_error(error: &clap::Error) -> Error {
    let text = error.to_string();
    let (fact, advice) = text.split_once("\n\n").unwrap_or((&text, ""));
    let tip = advice.lines().find_map(|line| line.trim().strip_prefix("tip: "));
    let message = fact.trim_start_matches("error: ").lines().map(str::trim).collect::<Vec<_>>().join(" ");
    Error::new(Code::Usage, message).hint(tip.unwrap_or("add --help to see the usage"))
}
