//! A lane's variables as shell code.

use std::collections::BTreeMap;
use std::ffi::OsStr;

use ccam_protocol::Environment;
use ccam_protocol::settings::LANE_VARIABLES;

use super::Shell;

type Variables = BTreeMap<String, String>;

/// `inherited` lists the lane variables that the shell already has.
pub fn script(shell: Shell, variables: &Variables, inherited: &str) -> Vec<String> {
    // The shell may hold another lane's variables, which nothing could recognise once their list is replaced.
    let stale = inherited.split(' ').filter(|name| is_name(name) && !variables.contains_key(*name));
    let exports = variables.iter().filter(|(name, _)| is_name(name)).map(|(name, value)| set(shell, name, Some(value)));
    stale.map(|name| set(shell, name, None)).chain(exports).collect()
}

/// Sets the shell's own `_ccam_restore` to the code that takes [`script`] back. It is not exported, since it holds the
/// user's own addresses. A variable that the user has changed since stays as it is.
pub fn way_back(shell: Shell, variables: &Variables, env: &Environment) -> String {
    let callers = |name: &str| env.get(OsStr::new(name)).map(|value| value.to_string_lossy());
    let inherited = callers(LANE_VARIABLES).unwrap_or_default();
    let restore = |(name, value): (&String, &String)| {
        let is_a_lanes = name == LANE_VARIABLES || inherited.split(' ').any(|listed| listed == name);
        let (ours, back) = (quoted(shell, value), set(shell, name, callers(name).filter(|_| !is_a_lanes).as_deref()));
        match shell {
            Shell::Fish => format!("if test \"${name}\" = {ours}; {back}; end"),
            _ => format!("if [ \"${{{name}-}}\" = {ours} ]; then {back}; fi"),
        }
    };
    let code: Vec<_> = variables.iter().filter(|(name, _)| is_name(name)).map(restore).collect();
    let code = quoted(shell, &code.join("\n"));
    if shell == Shell::Fish { format!("set -g _ccam_restore {code}") } else { format!("_ccam_restore={code}") }
}

/// Without a value, it unsets.
fn set(shell: Shell, name: &str, value: Option<&str>) -> String {
    match (shell, value.map(|value| quoted(shell, value))) {
        (Shell::Fish, Some(value)) => format!("set -gx {name} {value}"),
        (Shell::Fish, None) => format!("set -eg {name}"),
        (_, Some(value)) => format!("export {name}={value}"),
        (_, None) => format!("unset {name}"),
    }
}

fn quoted(shell: Shell, value: &str) -> String {
    match shell {
        Shell::Fish => format!("'{}'", value.replace('\\', r"\\").replace('\'', r"\'")),
        _ => format!("'{}'", value.replace('\'', r"'\''")),
    }
}

/// A name cannot be quoted, so one that a shell would read as code is left out.
fn is_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_reads_back_the_very_value() {
        let value = "it's $(echo x) `echo y` \\ \"\n*";
        let code = format!("{}; printf %s \"$A\"", set(Shell::Bash, "A", Some(value)));
        let output = std::process::Command::new("sh").args(["-c", &code]).output().unwrap();
        assert_eq!(output.stdout, value.as_bytes());
        let sly = ["A;b", "1A", ""].map(|name| (name.to_owned(), String::new())).into();
        assert_eq!(script(Shell::Bash, &sly, ""), [""; 0]);
    }
}
