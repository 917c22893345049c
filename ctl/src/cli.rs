//! The grammar of the command line.

use std::ffi::OsString;

use ccam_protocol::{Code, Error};
use clap::{FromArgMatches, Parser, Subcommand};

use crate::context::Context;
use crate::{Result, commands};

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
    /// Print the answer or the error as JSON, and never prompt
    #[arg(long, global = true, display_order = 100)]
    pub json: bool,
    #[command(subcommand)]
    pub command: Command,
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
                match name {
                    $(stringify!($module) => {
                        Some(<commands::$module::Args as clap::Args>::augment_args(clap::Command::new(stringify!($module))))
                    })*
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
    Preflight => preflight,
    Reset => reset,
    Remove => remove,
    Undo => undo,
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
            let named = Command::grammar_of(args.iter().skip(1).find(|arg| *arg != "--json")?.to_str()?)?;
            let json = clap::Arg::new("json").long("json").global(true).action(clap::ArgAction::SetTrue);
            let mut matches =
                clap::Command::new("ccamctl").arg(json).subcommand(named).try_get_matches_from(args).ok()?;
            Self::from_arg_matches_mut(&mut matches).ok()
        };
        alone().map_or_else(|| Self::try_parse_from(args), Ok)
    }
}

/// For a command line that does not parse. What follows `--` is not ours.
pub fn asks_for_json(args: &[OsString]) -> bool {
    args.iter().take_while(|arg| *arg != "--").any(|arg| arg == "--json")
}

pub fn usage_error(error: &clap::Error) -> Error {
    let text = error.to_string();
    let (fact, advice) = text.split_once("\n\n").unwrap_or((&text, ""));
    let tip = advice.lines().find_map(|line| line.trim().strip_prefix("tip: "));
    let message = fact.trim_start_matches("error: ").lines().map(str::trim).collect::<Vec<_>>().join(" ");
    Error::new(Code::Usage, message).hint(tip.unwrap_or("add --help to see the usage"))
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
        let error = usage_error(&parse("ccamctl remove --force=adopted").unwrap_err());
        assert!(error.message.starts_with("invalid value 'adopted'") && error.message.contains("locked"), "{error}");
    }

    #[test]
    fn empty_and_contradictory_arguments_are_refused() {
        for line in ["remove ''", "remove --force=", "down 3 --all", "add --cwd . --base x", "undo u1 --list"] {
            assert!(parse(&format!("ccamctl {line}")).is_err(), "{line}");
        }
    }

    #[test]
    fn json_after_the_separator_belongs_to_the_hook() {
        assert!(!parse("ccamctl hook test -- --json").unwrap().json);
        assert!(!asks_for_json(&["hook", "--", "--json"].map(OsString::from)));
    }
}
