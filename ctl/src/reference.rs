//! Keeps `docs/commands.md` equal to the help text. `UPDATE_DOCS=1` rewrites it.

use clap::Command;

const DOC: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/commands.md");

fn sections(command: &mut Command, path: &str, page: &mut String) {
    let help = command.render_long_help().to_string();
    let lines: Vec<_> = help.lines().map(str::trim_end).collect();
    *page += &format!("\n## {path}\n\n```text\n{}\n```\n", lines.join("\n").trim_end());
    for inner in command.get_subcommands_mut().filter(|inner| inner.get_name() != "help") {
        sections(inner, &format!("{path} {}", inner.get_name()), page);
    }
}

/// These are in the first section, and would be the same in every other.
fn without_common_options(command: Command) -> Command {
    command.disable_help_flag(true).mut_subcommands(without_common_options)
}

#[test]
fn the_command_reference_is_the_help_text() {
    let mut page =
        "# Commands\n\nGenerated from `ccamctl --help`. Every command takes `--json` and `--help`.\n".to_owned();
    let mut grammar = crate::grammar()
        .term_width(100)
        .mut_arg("json", |json| json.global(false))
        .mut_subcommands(without_common_options);
    grammar.build();
    sections(&mut grammar, "ccamctl", &mut page);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(DOC, &page).unwrap();
    }
    assert!(
        std::fs::read_to_string(DOC).unwrap() == page,
        "run `UPDATE_DOCS=1 cargo test` to rewrite docs/commands.md"
    );
}
