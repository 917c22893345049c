//! The arguments and parsers that several commands share.

use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;

use ccam_protocol::request::Target;
use ccam_protocol::{Blocker, Force};
use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser, TypedValueParser};

// Flattened into commands, so a doc comment here would replace their help.
#[derive(Debug, clap::Args)]
pub struct LaneArg {
    /// A lane's id, slug, repo/slug, branch or path [default: the lane that holds the current directory]
    // An unset variable in a script must not select the current lane.
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    pub lane: Option<String>,
}

impl From<LaneArg> for Target {
    fn from(LaneArg { lane }: LaneArg) -> Self {
        Self { lane }
    }
}

// Flattened into commands, so a doc comment here would replace their help.
#[derive(Debug, clap::Args)]
pub struct LaneArgs {
    /// Lanes, by id, slug, repo/slug, branch or path [default: the lane that holds the current directory]
    #[arg(value_name = "LANE", value_parser = NonEmptyStringValueParser::new())]
    pub lanes: Vec<String>,
}

// Flattened into commands, so a doc comment here would replace their help.
#[derive(Debug, clap::Args)]
pub struct Consent {
    /// Do not ask; needed without a terminal
    #[arg(long, short)]
    pub yes: bool,
    /// Go on despite these blockers; with no name, all but redis-unreachable and skip-teardown
    #[arg(long, value_name = "BLOCKER", num_args = 0..=1, require_equals = true, value_delimiter = ',')]
    #[arg(value_parser = one_of(Force::nameable()))]
    force: Option<Vec<Blocker>>,
    /// Refuse unless the lane is still as `preflight` counted it
    #[arg(long, value_name = "FINGERPRINT")]
    pub expect: Option<String>,
}

impl Consent {
    pub fn force(&self) -> Force {
        match self.force.as_deref() {
            None => Force::default(),
            Some([]) => Force::all(),
            Some(named) => Force(named.into()),
        }
    }
}

/// Parses a path so that it means the same to the daemon, whose directory is not ours.
pub fn absolute_path() -> impl TypedValueParser<Value = PathBuf> {
    NonEmptyStringValueParser::new().try_map(std::path::absolute)
}

/// For the protocol's enums, which know nothing of clap.
pub fn one_of<T>(values: impl Iterator<Item = T>) -> impl TypedValueParser<Value = T>
where
    T: Display + FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(values.map(|value| value.to_string())).try_map(|name| name.parse::<T>())
}
