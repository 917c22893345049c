//! The grammar of the command line.

use std::ffi::OsString;

use clap::{Args, FromArgMatches, Parser, Subcommand};

use crate::context::Context;
use crate::result::Result;
use crate::{commands, usage};

const AFTER_HELP: &str = "\
Examples:
  ccamctl add \"Fix login\" --up
  ccamctl list
  ccamctl remove fix-login

Exit status: 0 done, 1 failed, 2 usage, 3 refused with nothing changed, 4 no daemon.";

/// Lanes for parallel work: each a git worktree with its own ports, services and data
#[derive(Debug, Parser)]
#[command(name = "ccamctl", version, max_term_width = 100, after_help = AFTER_HELP)]
pub struct Cli {
    #[command(flatten)]
    pub global: Global,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Debug, Args)]
pub struct Global {
    /// Print the answer or the error as JSON, and never prompt
    #[arg(long, global = true, display_order = 100)]
    pub json: bool,
}

/// Declares the commands, in the order of the help, each with its module.
macro_rules! commands {
    ($($name:ident => $module:ident,)*) => {
        #[derive(Debug, Subcommand)]
        pub enum Command {
            $($name(commands::$module::Args),)*
        }

        impl Command {
            fn grammar_of(name: &str) -> Option<clap::Command> {
                let named = clap::Command::new(name.to_owned());
                match name.replace('-', "_").as_str() {
                    $(stringify!($module) => Some(commands::$module::Args::augment_args(named)),)*
                    _ => None,
                }
            }

            pub fn run(self, cx: &mut Context) -> Result {
                match self {
                    $(Self::$name(args) => args.run(cx),)*
                }
            }
        }
    };
}

commands! {
    Add => add,
    Adopt => adopt,
    List => list,
    Dash => dash,
    Show => show,
    Path => path,
    Set => set,
    Clear => clear,
    Diff => diff,
    Test => test,
    Sync => sync,
    Merge => merge,
    Preflight => preflight,
    Reset => reset,
    Remove => remove,
    Undo => undo,
    Repair => repair,
    Gc => gc,
    Forget => forget,
    Up => up,
    Down => down,
    Runtime => runtime,
    Logs => logs,
    Hook => hook,
    Env => env,
    Run => run,
    Trust => trust,
    Events => events,
    Profile => profile,
    Sessions => sessions,
    Purge => purge,
    Vacuum => vacuum,
    Agent => agent,
    AgentHook => agent_hook,
    AgentWorktree => agent_worktree,
    Daemon => daemon,
    Service => service,
    Doctor => doctor,
    ShellInit => shell_init,
    Completions => completions,
}

impl Cli {
    /// Building the grammar of every command takes longer than most replies, so the one that is named is tried alone.
    pub fn from_args(args: &[OsString]) -> std::result::Result<Self, clap::Error> {
        let alone = || {
            let named = Command::grammar_of(usage::command_name(args)?)?;
            let grammar = Global::augment_args(clap::Command::new("ccamctl")).subcommand(named);
            let mut matches = grammar.try_get_matches_from(args).ok()?;
            Self::from_arg_matches_mut(&mut matches).ok()
        };
        alone().map_or_else(|| Self::try_parse_from(args).map_err(|error| usage::with_tip(error, args)), Ok)
    }
}

#[cfg(test)]
mod tests {
    use ccam_protocol::{Blocker, Force};
    use clap::CommandFactory;

    use super::*;

    fn parse(line: &str) -> std::result::Result<Cli, clap::Error> {
        Cli::from_args(&shlex::split(line).unwrap().into_iter().map(OsString::from).collect::<Vec<_>>())
    }

    fn force(line: &str) -> Force {
        let Command::Remove(args) = parse(line).unwrap().command else { panic!("{line}") };
        args.consent.force()
    }

    #[test]
    fn every_command_has_a_summary_and_examples_that_parse() {
        fn check(command: &clap::Command) {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            let examples: Vec<_> = help.lines().filter(|line| line.starts_with("  ccamctl ")).collect();
            assert!(command.get_about().is_some() && !examples.is_empty(), "{}", command.get_name());
            for example in examples {
                assert!(example.contains(command.get_name()) && parse(example).is_ok(), "{example}");
            }
            command.get_subcommands().filter(|command| command.get_name() != "help").for_each(check);
        }
        let mut command = Cli::command();
        command.build();
        check(&command);
    }

    #[test]
    fn force_lifts_all_or_only_what_it_names() {
        assert_eq!(force("ccamctl remove x"), Force::default());
        assert_eq!(force("ccamctl remove --force locked"), Force::all());
        assert_eq!(force("ccamctl remove --force=locked,agent-active").0, [Blocker::Locked, Blocker::AgentActive]);
    }

    #[test]
    fn a_final_blocker_cannot_be_forced() {
        let error = usage::to_error(&parse("ccamctl remove --force=adopted").unwrap_err());
        assert!(error.message.starts_with("invalid value 'adopted'") && error.message.contains("locked"), "{error}");
    }

    #[test]
    fn empty_and_contradictory_arguments_are_refused() {
        for line in ["remove ''", "remove --force=", "down 3 --all", "add --cwd . --base x", "undo u1 --list"] {
            assert!(parse(&format!("ccamctl {line}")).is_err(), "{line}");
        }
    }

    #[test]
    fn a_habit_from_another_tool_is_answered_with_our_command() {
        for (line, tip) in [
            ("restart 3", "ccamctl up"),
            ("--json stop", "ccamctl down"),
            ("run fix-login ls", "LANE -- COMMAND"),
            ("add Fix the footer", "quote a title"),
            ("remove 3 --force locked", "--force=locked"),
            ("add --dryrun", "--dry-run"),
            ("lsit", "list"),
        ] {
            let error = parse(&format!("ccamctl {line}")).unwrap_err();
            assert!(usage::to_error(&error).hint.unwrap().to_string().contains(tip), "{error}");
            assert!(!error.to_string().contains("'reset'"), "{error}");
        }
    }

    #[test]
    fn json_after_the_separator_belongs_to_the_hook() {
        assert!(!parse("ccamctl hook test -- --json").unwrap().global.json);
        assert!(!usage::asks_for_json(&["hook", "--", "--json"].map(OsString::from)));
    }
}
