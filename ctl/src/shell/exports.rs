//! A lane's variables as shell code.

use std::collections::BTreeMap;

/// `inherited` lists the lane variables that the shell already has.
pub fn script(variables: &BTreeMap<String, String>, inherited: &str) -> Vec<String> {
    // The shell may hold another lane's variables, which nothing could recognise once their list is replaced.
    let stale = inherited.split(' ').filter(|name| is_name(name) && !variables.contains_key(*name));
    let exports = variables.iter().filter_map(|(name, value)| export(name, value));
    stale.map(|name| format!("unset {name}")).chain(exports).collect()
}

/// A name cannot be quoted, so one that a shell would read as code is left out.
fn export(name: &str, value: &str) -> Option<String> {
    is_name(name).then(|| format!("export {name}='{}'", value.replace('\'', r"'\''")))
}

fn is_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_reads_back_the_very_value() {
        let value = "it's $(echo x) `echo y` \\ \"\n*";
        let script = format!("{}; printf %s \"$A\"", export("A", value).unwrap());
        let output = std::process::Command::new("sh").args(["-c", &script]).output().unwrap();
        assert_eq!(output.stdout, value.as_bytes());
        assert_eq!([export("A;b", ""), export("1A", ""), export("", "")], [None, None, None]);
    }
}
