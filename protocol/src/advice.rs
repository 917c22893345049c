//! The way out of a failure. It names verbs as facts, and each interface words them: the command line as a command,
//! and the dashboard as a key.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::LaneId;

/// What a user can be advised to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "kebab-case")]
pub enum Verb {
    Add,
    Adopt,
    #[strum(to_string = "daemon restart")]
    DaemonRestart,
    #[strum(to_string = "daemon stop")]
    DaemonStop,
    Down,
    Env,
    Events,
    Forget,
    Gc,
    Hook,
    List,
    Logs,
    Merge,
    #[strum(to_string = "profile check")]
    ProfileCheck,
    #[strum(to_string = "profile init")]
    ProfileInit,
    Remove,
    Repair,
    Reset,
    Run,
    Set,
    ShellInit,
    Show,
    Sync,
    Test,
    Trust,
    Undo,
    Up,
}

impl Verb {
    pub fn step(self) -> Step {
        Step { verb: self, lane: None, arguments: Vec::new() }
    }

    pub fn of(self, lane: LaneId) -> Step {
        Step { lane: Some(lane), ..self.step() }
    }

    pub fn with(self, argument: impl ToString) -> Step {
        self.step().with(argument)
    }
}

/// A verb, and what to give it. It is displayed as a command in backquotes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub verb: Verb,
    pub lane: Option<LaneId>,
    pub arguments: Vec<String>,
}

impl Step {
    pub fn with(mut self, argument: impl ToString) -> Self {
        self.arguments.push(argument.to_string());
        self
    }

    pub fn command(&self) -> String {
        let words = ["ccamctl".to_owned(), self.verb.to_string()].into_iter();
        let words = words.chain(self.lane.map(|lane| lane.to_string())).chain(self.arguments.iter().cloned());
        Vec::from_iter(words).join(" ")
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "`{}`", self.command())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Part {
    Text(String),
    Step(Step),
    Log(PathBuf),
}

/// A sentence with steps in it. It is displayed as the command line words it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Advice(Vec<Part>);

/// Joins text, verbs, steps and other advice: `advice!["run ", Verb::Up.of(lane), " again"]`.
#[macro_export]
macro_rules! advice {
    ($($part:expr),+ $(,)?) => {
        <$crate::Advice as FromIterator<$crate::Advice>>::from_iter([$($crate::Advice::from($part)),+])
    };
}

impl Advice {
    pub fn log(file: PathBuf) -> Self {
        Self(vec![Part::Log(file)])
    }

    pub fn worded(&self, word: impl Fn(&Step) -> String) -> String {
        let text = |part: &Part| match part {
            Part::Text(text) => text.clone(),
            Part::Step(step) => word(step),
            Part::Log(file) => file.display().to_string(),
        };
        self.0.iter().map(text).collect()
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.0.iter().filter_map(|part| if let Part::Step(step) = part { Some(step) } else { None })
    }

    /// The log file that it names.
    pub fn named_log(&self) -> Option<&Path> {
        self.0.iter().find_map(|part| if let Part::Log(file) = part { Some(file.as_path()) } else { None })
    }
}

impl fmt::Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.worded(Step::to_string))
    }
}

impl FromIterator<Self> for Advice {
    fn from_iter<I: IntoIterator<Item = Self>>(pieces: I) -> Self {
        Self(pieces.into_iter().flat_map(|piece| piece.0).collect())
    }
}

impl From<String> for Advice {
    fn from(text: String) -> Self {
        Self(vec![Part::Text(text)])
    }
}

impl From<&str> for Advice {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<Step> for Advice {
    fn from(step: Step) -> Self {
        Self(vec![Part::Step(step)])
    }
}

impl From<Verb> for Advice {
    fn from(verb: Verb) -> Self {
        verb.step().into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_stay_facts_when_advice_is_wrapped_in_more() {
        let inner = advice!["see ", Verb::Logs.of(LaneId(3)).with("--service").with("web")];
        let whole = advice![inner, ", or run ", Verb::DaemonRestart];
        assert_eq!(whole.to_string(), "see `ccamctl logs 3 --service web`, or run `ccamctl daemon restart`");
        assert_eq!(whole.worded(|step| step.verb.to_string()), "see logs, or run daemon restart");
    }
}
