//! Completion. The shell calls `ccamctl` back with the words so far, so lanes, logs and records are the present ones.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};

use ccam_protocol::ask::{self, Ask, Undone};
use ccam_protocol::{Hook, request};
use clap::{Arg, Command};
use clap_complete::engine::{PathCompleter, ValueCompleter};
use clap_complete::env::Shells;
use clap_complete::{ArgValueCandidates, ArgValueCompleter, CompleteEnv, CompletionCandidate};
use strum::IntoEnumIterator;

use super::Shell;
use crate::context::Context;
use crate::render::Line;

const VARIABLE: &str = "CCAM_COMPLETE";

/// Exits if the shell is asking.
pub fn answer_if_asked(grammar: fn() -> Command) {
    CompleteEnv::with_factory(|| with_candidates(grammar())).var(VARIABLE).complete();
}

pub fn registration(shell: Shell) -> String {
    let mut script = Vec::new();
    if let Some(completer) = Shells::builtins().completer(&shell.to_string()) {
        // Writing to memory cannot fail.
        let _ = completer.write_registration(VARIABLE, "ccamctl", "ccamctl", "ccamctl", &mut script);
    }
    match shell {
        Shell::Bash => script.extend(include_bytes!("equals.bash")),
        Shell::Zsh => script.extend(include_bytes!("autoloaded.zsh")),
        Shell::Fish => {}
    }
    String::from_utf8_lossy(&script).into()
}

fn with_candidates(command: Command) -> Command {
    let is_hook = command.get_name() == "hook";
    let is_in_command = command.get_name() == "run" && words_after("run").contains(&"--".into());
    let complete = |arg: Arg| match arg.get_id().as_str() {
        // With no lane named, clap takes the word after `--` for one.
        "lane" | "command" if is_in_command => arg.add(ArgValueCompleter::new(command_word)),
        "base" | "branch" => arg.add(ArgValueCandidates::new(branches)),
        "lane" | "lanes" => arg.add(ArgValueCandidates::new(lanes)),
        "service" => arg.add(ArgValueCandidates::new(logs)),
        "record" => arg.add(ArgValueCandidates::new(records)),
        "name" if is_hook => arg.add(ArgValueCandidates::new(hooks)),
        _ => arg,
    };
    command.mut_args(complete).mut_subcommands(with_candidates)
}

/// A failure is no candidates: there is nowhere to show an error.
fn answer<A>(ask: Ask<A>) -> Option<A> {
    Context::new(std::env::vars_os().collect(), true).ask_quietly(ask).ok()
}

fn described(name: impl Into<OsString>, help: &str) -> CompletionCandidate {
    CompletionCandidate::new(name).help(Some(Line::from(help).paint(Default::default()).into()))
}

fn lanes() -> Vec<CompletionCandidate> {
    let Some(all) = answer(ask::list(Default::default())) else { return Vec::new() };
    // Lanes of two repositories can share a slug, and then only the id tells them apart.
    let is_shared = |slug: &ccam_protocol::Slug| all.iter().filter(|other| other.lane.slug == *slug).count() > 1;
    let name =
        |lane: &ccam_protocol::Lane| if is_shared(&lane.slug) { lane.id.to_string() } else { lane.slug.to_string() };
    // Hidden ones are offered only when no other fits.
    let other_names = all.iter().flat_map(|it| {
        let names = [it.lane.branch.clone(), it.lane.full_name()].into_iter().flatten();
        names.map(|name| described(name, &it.lane.title).hide(true))
    });
    let all = all.iter().map(|it| described(name(&it.lane), &it.lane.title)).chain(other_names);
    all.filter(|it| is_plain(it.get_value())).collect()
}

/// Bash puts a candidate on the line unquoted, and a stranger's branch may be called `$(anything)`.
fn is_plain(name: &OsStr) -> bool {
    name.to_str().is_some_and(|name| name.chars().all(|c| c.is_alphanumeric() || "-_./+@:,".contains(c)))
}

/// Those between the verb and the word that is being completed.
fn words_after(verb: &str) -> Vec<String> {
    let all = std::env::args_os().map(|word| word.to_string_lossy().into_owned());
    // Fish sends nothing beyond the cursor.
    let cursor = std::env::var("_CLAP_COMPLETE_INDEX").ok().and_then(|index| index.parse().ok());
    let mut line: Vec<_> = all.skip_while(|word| word != "--").skip(1).collect();
    line.truncate(cursor.unwrap_or(line.len().saturating_sub(1)));
    line.into_iter().skip_while(|word| word != verb).skip(1).collect()
}

/// For `run`: a program first, then the lane's files.
fn command_word(current: &OsStr) -> Vec<CompletionCandidate> {
    let words = words_after("run");
    let (ours, theirs) = words.split_at(words.iter().position(|word| word == "--").unwrap_or(0));
    let start = current.to_string_lossy();
    if theirs.len() == 1 && !start.contains('/') {
        let folders = std::env::var_os("PATH").unwrap_or_default();
        let entries = std::env::split_paths(&folders).flat_map(std::fs::read_dir).flatten().flatten();
        let fitting = entries.filter(|it| it.file_name().to_string_lossy().starts_with(&*start));
        let names = fitting.filter(|it| which::which(it.path()).is_ok()).map(|it| it.file_name());
        return BTreeSet::from_iter(names.filter(|it| is_plain(it))).into_iter().map(Into::into).collect();
    }
    let lane = ours.iter().find(|word| !word.starts_with('-')).cloned();
    let Some(path) = answer(ask::path(request::Target { lane })) else { return Vec::new() };
    let files = PathCompleter::any().current_dir(path).complete(current);
    files.into_iter().filter(|it| is_plain(it.get_value())).collect()
}

/// Of the repository around us, and of its remotes.
fn branches() -> Vec<CompletionCandidate> {
    let mut git = std::process::Command::new("git");
    let listed = git.args(["for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes"]).output();
    let refs = listed.map(|it| String::from_utf8_lossy(&it.stdout).into_owned()).unwrap_or_default();
    let names = refs.lines().filter_map(|it| {
        it.strip_prefix("refs/heads/").or_else(|| Some(it.strip_prefix("refs/remotes/")?.split_once('/')?.1))
    });
    let names = names.filter(|name| *name != "HEAD" && is_plain(name.as_ref()));
    BTreeSet::from_iter(names).into_iter().map(Into::into).collect()
}

/// Of the lane that the line names, else of the current one.
fn logs() -> Vec<CompletionCandidate> {
    let words =
        std::env::args_os().filter_map(|word| word.into_string().ok()).skip_while(|word| word != "logs").skip(1);
    let named = words.filter(|word| !word.is_empty() && !word.starts_with('-')).map(Some).chain([None]);
    let services =
        |lane| Some(answer(ask::logs(request::Logs { lane, tail: Some(0), ..Default::default() }))?.available);
    let names = named.filter_map(services).next().unwrap_or_default().into_iter();
    names.filter(|name| is_plain(name.as_ref())).map(CompletionCandidate::new).collect()
}

fn records() -> Vec<CompletionCandidate> {
    let Some(Undone::List(all)) = answer(ask::undo(request::Undo { list: true, ..Default::default() })) else {
        return Vec::new();
    };
    all.iter().map(|it| described(it.id.to_string(), &format!("{} of {}", it.action, it.slug))).collect()
}

fn hooks() -> Vec<CompletionCandidate> {
    Hook::iter().map(|hook| CompletionCandidate::new(hook.to_string())).collect()
}
