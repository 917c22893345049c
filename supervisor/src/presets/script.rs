//! The shapes of command that people write to start an app. Any other shape is left as it is.

use super::package::Package;

const MANAGERS: [&str; 5] = ["npm", "pnpm", "yarn", "bun", "nub"];
const FOLDER_OPTIONS: [&str; 9] =
    ["--prefix", "-C", "--dir", "--cwd", "--filter", "-F", "-w", "--workspace", "workspace"];
/// The options of `concurrently` that take a value.
const WITH_VALUE: [&str; 12] = [
    "-n",
    "--names",
    "-c",
    "--prefix-colors",
    "-p",
    "--prefix",
    "-s",
    "--success",
    "-m",
    "--restart-tries",
    "--restart-after",
    "--hide",
];

/// `a && b && c` as `a && b && ` and `c`. An `&&` within quotes does not count.
pub fn split_last(text: &str) -> (&str, &str) {
    let is_outside_quotes = |at: &usize| shlex::split(&text[..*at]).is_some();
    let at = text.rmatch_indices("&&").map(|(at, _)| at).find(is_outside_quotes);
    let last = at.map_or(text, |at| text[at + 2..].trim_start());
    (&text[..text.len() - last.len()], last.trim_end())
}

/// It would start the project's containers on their fixed ports, without the lane's file laid over.
pub fn is_compose(text: &str) -> bool {
    ["docker compose ", "docker-compose "].iter().any(|start| text.trim_start().starts_with(start))
        && split_last(text).0.is_empty()
}

/// The commands that this one runs side by side, if it does.
pub fn parallel_parts(text: &str, package: &Package) -> Option<Vec<String>> {
    let words = shlex::split(text)?;
    let scripts = |name: &str| -> Vec<String> {
        let fits = |script: &str| {
            name.strip_suffix('*').map_or(script == name, |start| script.starts_with(start.trim_end_matches('*')))
        };
        package.scripts().filter(|(script, _)| fits(script)).map(|(script, _)| format!("npm run {script}")).collect()
    };
    let start =
        words.iter().position(|word| !["npx", "bunx", "exec"].contains(&&**word) && !MANAGERS.contains(&&**word))?;
    let rest = &words[start + 1..];
    match &*words[start] {
        "concurrently" | "conc" => {
            let is_command =
                |at: &usize| !rest[*at].starts_with('-') && (*at == 0 || !WITH_VALUE.contains(&&*rest[at - 1]));
            let part = |word: &String| match word.split_once(':') {
                Some((manager, name)) if MANAGERS.contains(&manager) => scripts(name),
                _ => vec![word.clone()],
            };
            Some((0..rest.len()).filter(is_command).flat_map(|at| part(&rest[at])).collect())
        }
        runner
            if runner == "run-p"
                || runner == "npm-run-all" && rest.first().is_some_and(|it| it == "-p" || it == "--parallel") =>
        {
            Some(rest.iter().filter(|word| !word.starts_with('-')).flat_map(|name| scripts(name)).collect())
        }
        _ if words.contains(&"&".into()) && !text.contains(['(', '\'', '"', '\n']) => {
            Some(text.split(" & ").map(|part| part.trim().into()).filter(|part| part != "wait").collect())
        }
        _ => None,
    }
}

/// A package manager's command that runs a script.
pub struct Call {
    /// The package, by name or by path, if it is not the one in the current folder.
    pub package: Option<String>,
    pub script: String,
    pub arguments: Vec<String>,
}

pub fn call(text: &str) -> Option<Call> {
    let mut words = shlex::split(text)?.into_iter();
    words.next().filter(|word| MANAGERS.contains(&&**word))?;
    let (mut package, mut rest) = (None, Vec::new());
    while let Some(word) = words.next() {
        match word.split_once('=') {
            _ if word == "--" => rest.extend(words.by_ref()),
            Some((option, value)) if FOLDER_OPTIONS.contains(&option) => package = Some(value.into()),
            _ if FOLDER_OPTIONS.contains(&&*word) => package = words.next(),
            _ if rest.is_empty() && ["run", "run-script", "--silent", "--bun"].contains(&&*word) => {}
            _ => rest.push(word),
        }
    }
    let (script, arguments) = rest.split_first()?;
    Some(Call { package, script: script.clone(), arguments: arguments.into() })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::presets::draft::quote;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_quoted_word_never_divides_a_command(words in prop::collection::vec("[a &'\";é-]{0,8}", 1..4)) {
            let last = words.iter().fold("serve".to_owned(), |text, word| format!("{text} {}", quote(word)));
            let whole = format!("{last} && {last}");
            let before = format!("{last} && ");
            prop_assert_eq!(split_last(&whole), (&*before, &*last));
            let call = call(&format!("npm run dev -- {last}")).unwrap();
            prop_assert_eq!(&call.arguments[1..], &words[..]);
        }
    }
}
