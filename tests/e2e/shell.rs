//! `shell-init` and completion, in the real shells.

use crate::support::*;

fn has(shell: &str) -> bool {
    is_met_or_left_out(
        std::process::Command::new(shell).arg("--version").output().is_ok(),
        &format!("the {shell} functions"),
        shell,
    )
}

#[test]
fn the_shell_follows_into_lanes_and_out_of_a_removed_one() {
    let story = "ccamctl add One >/dev/null; pwd; ccamctl add Two >/dev/null; lane one; pwd; lane nope; pwd; \
                 ccamctl remove two --yes >/dev/null; pwd; mkdir sub; cd sub; ccamctl reset --yes >/dev/null; pwd; lane --help; ccamctl --json remove --yes >/dev/null; pwd; \
                 ccamctl undo one >/dev/null; pwd; ccamctl remove || echo refused; pwd";
    for (shell, init) in [
        ("bash", r#"eval "$(ccamctl shell-init bash)""#),
        ("zsh", r#"eval "$(ccamctl shell-init zsh)""#),
        ("fish", "ccamctl shell-init fish | source"),
    ] {
        if has(shell) {
            let mut world = World::new();
            world.root = world.home.join("my $lanes 'x'");
            let (one, source) = (world.root.join("app__one").display().to_string(), world.repo.display().to_string());
            let printed = Outcome::of(world.program(shell).arg("-c").arg(format!("{init}; {story}"))).succeeded();
            assert_eq!(
                printed.lines().collect::<Vec<_>>(),
                [&one, &one, &one, &one, &one, &source, &one, "refused", &one],
                "{shell}"
            );
        }
    }
}

#[test]
fn commands_lanes_services_and_hooks_complete() {
    let world = World::new();
    world.profile("", &[("boot", SERVE)]);
    world.ctl(&["add", "Fix login", "--up"]).succeeded();
    let cases = [
        ("ccamctl pref", "preflight"),
        ("ccamctl up fi", "fix-login"),
        ("ccamctl hook mi", "migrate"),
        ("ccamctl logs fix-login --service w", "web"),
        ("lane f", "fix-login"),
    ];
    let bash = r#"eval "$(ccamctl shell-init bash)"; COMP_WORDS=($0); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
                  $(complete -p "$COMP_WORDS" | sed 's/.*-F \([^ ]*\).*/\1/') "$COMP_WORDS" "${0##* }"; echo "${COMPREPLY[@]}""#;
    let fish = "ccamctl shell-init fish | source; complete --do-complete $argv[1] | cut -f1";
    // Zsh completes only on a terminal, so it is given one, and the line that it then runs is read back.
    let zsh = r#"zmodload zsh/zpty; zpty shell zsh -fi
                 zpty -w shell 'eval "$(ccamctl shell-init zsh)"; bindkey -e; echo READY$((1+1))'; zpty -r shell _ '*READY2*'
                 zpty -w shell "$0"$'\t\C-aecho DONE$((1+1)) '; zpty -r shell seen $'*DONE2 *\n'
                 echo ${${(z)${seen##*DONE2}//[$'\r\n']/}[-1]}; zpty -d shell"#;
    for (shell, script) in [("bash", bash), ("fish", fish), ("zsh", zsh)] {
        for (line, expected) in cases.iter().filter(|_| has(shell)) {
            assert_eq!(
                Outcome::of(world.program(shell).args(["-c", script, line])).succeeded(),
                *expected,
                "{shell}: {line}"
            );
        }
    }
}
