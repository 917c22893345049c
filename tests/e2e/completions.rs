//! `completions`, in the real shells.

use crate::support::*;

/// A script that prints what Tab makes of the last word of `$0`. Zsh completes only on a terminal, so it is given one,
/// and the line that it then runs is read back.
fn zsh_after(init: &str) -> String {
    r#"zmodload zsh/zpty; zpty shell zsh -fi
       zpty -w shell 'INIT; bindkey -e; echo READY$((1+1))'; zpty -r shell _ '*READY2*'
       zpty -w shell "$0"$'\t\C-aecho DONE$((1+1)) '; zpty -r shell seen $'*DONE2 *\n'
       echo ${${(z)${seen##*DONE2}//[$'\r\n']/}[-1]}; zpty -d shell"#
        .replace("INIT", init)
}

#[test]
fn commands_lanes_services_and_hooks_complete() {
    let world = World::new();
    world.profile("", &[("boot", SERVE)]);
    world.ctl(&["add", "Fix login", "--up"]).succeeded();
    write(world.root.join("app__fix-login/only-here"), "");
    let cases = [
        ("ccamctl pref", "preflight"),
        ("ccamctl up fi", "fix-login"),
        ("ccamctl hook mi", "migrate"),
        ("ccamctl logs fix-login --service w", "web"),
        ("lane f", "fix-login"),
        ("lane feat/", "feat/fix-login"),
        ("ccamctl up feat/", "feat/fix-login"),
        ("ccamctl add --base ma", "main"),
        ("ccamctl run -- ccamct", "ccamctl"),
        ("ccamctl run fix-login -- ccamct", "ccamctl"),
        ("ccamctl run fix-login -- cat only-", "only-here"),
    ];
    let bash = r#"eval "$(ccamctl shell-init bash)"; COMP_WORDS=($0); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
                  $(complete -p "$COMP_WORDS" | sed 's/.*-F \([^ ]*\).*/\1/') "$COMP_WORDS" "${0##* }"; echo "${COMPREPLY[@]}""#;
    let fish = "ccamctl shell-init fish | source; complete --do-complete $argv[1] | cut -f1";
    let zsh = zsh_after(r#"eval "$(ccamctl shell-init zsh)""#);
    for (shell, script) in [("bash", bash), ("fish", fish), ("zsh", &zsh)] {
        for (line, expected) in cases.iter().filter(|_| is_installed_or_left_out(shell, "the test of completion")) {
            assert_eq!(
                Outcome::of(world.program(shell).args(["-c", script, line])).succeeded(),
                *expected,
                "{shell}: {line}"
            );
        }
    }
}

#[test]
fn only_what_fits_is_offered_after_an_equals_sign_in_bash_and_after_lane_in_fish() {
    let world = World::new();
    world.add("Long");
    // The words as bash splits them, and the text that it would replace.
    for (words, current) in [("--force =", "''"), ("--force = lo", "lo")] {
        let script = format!(
            r#"eval "$(ccamctl shell-init bash)"; COMP_WORDS=(ccamctl remove {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
               _ccam_complete ccamctl {current}; printf '%s\n' "${{COMPREPLY[@]}}""#
        );
        let offered = Outcome::of(world.program("bash").args(["-c", &script])).succeeded();
        assert!(offered.lines().any(|it| it == "locked") && !offered.contains("long"), "{offered}");
    }
    if is_installed_or_left_out("fish", "the test of completion") {
        let script = "ccamctl shell-init fish | source; complete --do-complete 'lane ' | cut -f1";
        assert_eq!(Outcome::of(world.program("fish").args(["-c", script])).succeeded(), "long");
    }
}

#[test]
fn the_zsh_file_completes_on_the_first_tab_when_it_is_found_in_fpath() {
    if !is_installed_or_left_out("zsh", "the test of completion") {
        return;
    }
    let world = World::new();
    write(world.home.join("functions/_ccamctl"), world.ctl(&["completions", "zsh"]).succeeded());
    let script = zsh_after("fpath=(~/functions $fpath); autoload -Uz compinit; compinit -u");
    assert_eq!(Outcome::of(world.program("zsh").args(["-c", &script, "ccamctl pref"])).succeeded(), "preflight");
}

#[test]
fn a_branch_that_a_shell_would_run_is_neither_run_nor_offered() {
    let world = World::new();
    world.git(&world.add("a"), &["switch", "--quiet", "--create", "pr/$(touch$IFS$HOME/ran)"]);
    world.git(&world.add("b"), &["switch", "--quiet", "--create", "pr/plain"]);
    let script = r#"eval "$(ccamctl shell-init bash)"; _ccam_lane lane pr/; echo "${COMPREPLY[@]}"
                    COMP_WORDS=(ccamctl add --branch pr/) COMP_CWORD=3; _ccam_complete ccamctl pr/; echo "${COMPREPLY[@]}""#;
    let offered = Outcome::of(world.program("bash").args(["-c", script]).current_dir(&world.repo)).succeeded();
    assert_eq!(offered, "pr/plain\npr/plain");
    assert!(!world.home.join("ran").exists());
}
