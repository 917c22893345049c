//! Completion. The shell calls `ccamctl` back with the words so far, so lanes, logs and records are the present ones.

use std::ffi::OsString;

use ccam_protocol::{Hook, Reply, Request, request};
use clap::{Arg, Command};
use clap_complete::env::Shells;
use clap_complete::{ArgValueCandidates, CompleteEnv, CompletionCandidate};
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
    if shell == Shell::Zsh {
        script.extend(include_bytes!("autoloaded.zsh"));
    }
    String::from_utf8_lossy(&script).into()
}

fn with_candidates(command: Command) -> Command {
    let is_hook = command.get_name() == "hook";
    let complete = |arg: Arg| match arg.get_id().as_str() {
        "lane" => arg.add(ArgValueCandidates::new(lanes)),
        "service" => arg.add(ArgValueCandidates::new(logs)),
        "record" => arg.add(ArgValueCandidates::new(records)),
        "name" if is_hook => arg.add(ArgValueCandidates::new(hooks)),
        _ => arg,
    };
    command.mut_args(complete).mut_subcommands(with_candidates)
}

/// A failure is no candidates: there is nowhere to show an error.
fn ask(request: Request) -> Option<Reply> {
    Context::new(std::env::vars_os().collect(), true).call_quietly(request).ok()
}

fn described(name: impl Into<OsString>, help: &str) -> CompletionCandidate {
    CompletionCandidate::new(name).help(Some(Line::from(help).paint(Default::default()).into()))
}

fn lanes() -> Vec<CompletionCandidate> {
    let Some(Reply::List(all)) = ask(Request::List(Default::default())) else { return Vec::new() };
    // Lanes of two repositories can share a slug, and then only the id tells them apart.
    let is_shared = |slug: &ccam_protocol::Slug| all.iter().filter(|other| other.lane.slug == *slug).count() > 1;
    let name =
        |lane: &ccam_protocol::Lane| if is_shared(&lane.slug) { lane.id.to_string() } else { lane.slug.to_string() };
    all.iter().map(|it| described(name(&it.lane), &it.lane.title)).collect()
}

/// Of the lane that the line names, else of the current one.
fn logs() -> Vec<CompletionCandidate> {
    let words =
        std::env::args_os().filter_map(|word| word.into_string().ok()).skip_while(|word| word != "logs").skip(1);
    let named = words.filter(|word| !word.is_empty() && !word.starts_with('-')).map(Some).chain([None]);
    let services = |lane| match ask(Request::Logs(request::Logs { lane, tail: Some(0), ..Default::default() })) {
        Some(Reply::Logs(logs)) => Some(logs.available),
        _ => None,
    };
    let names = named.filter_map(services).next().unwrap_or_default().into_iter();
    names.filter(|name| !name.contains(crate::render::is_harmful)).map(CompletionCandidate::new).collect()
}

fn records() -> Vec<CompletionCandidate> {
    let Some(Reply::Records(all)) = ask(Request::Undo(request::Undo { list: true, ..Default::default() })) else {
        return Vec::new();
    };
    all.iter().map(|it| described(it.id.to_string(), &format!("{} of {}", it.action, it.slug))).collect()
}

fn hooks() -> Vec<CompletionCandidate> {
    Hook::iter().map(|hook| CompletionCandidate::new(hook.to_string())).collect()
}
