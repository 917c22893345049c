//! `shell-init`, in the real shells.

use crate::support::*;

const SHELLS: [(&str, &str); 3] = [
    ("bash", r#"eval "$(ccamctl shell-init bash)""#),
    ("zsh", r#"eval "$(ccamctl shell-init zsh)""#),
    ("fish", "ccamctl shell-init fish | source"),
];

#[test]
fn the_shell_follows_into_lanes_and_out_of_a_removed_one() {
    let story = "ccamctl add One >/dev/null; pwd; ccamctl add Two >/dev/null; lane one; pwd; lane nope; pwd; \
                 ccamctl remove two --yes >/dev/null; pwd; mkdir sub; cd sub; ccamctl reset --yes >/dev/null; pwd; lane --help; ccamctl --json remove --yes >/dev/null; pwd; \
                 ccamctl undo one >/dev/null; pwd; ccamctl remove || echo refused; pwd; \
                 lane -; pwd";
    for (shell, init) in SHELLS {
        if is_installed_or_left_out(shell, "the test of shell functions") {
            let mut world = World::new();
            world.root = world.home.join("my $lanes 'x'");
            let (one, source) = (world.root.join("app__one").display().to_string(), world.repo.display().to_string());
            let printed = Outcome::of(world.program(shell).arg("-c").arg(format!("{init}; {story}"))).succeeded();
            assert_eq!(
                printed.lines().collect::<Vec<_>>(),
                [&one, &one, &one, &one, &one, &source, &one, "refused", &one, &source],
                "{shell}"
            );
        }
    }
}

#[test]
fn a_shell_has_the_variables_of_the_lane_that_it_stands_in_and_gets_its_own_back() {
    let show = r#"sh -c 'echo "${LANE_SLUG-none} $DATA ${LANE-none}"'"#;
    let story = format!(
        "cd ~/lanes/app__a/sub; {show}; pushd ~/lanes/app__b >/dev/null; {show}; cd ~/link; {show}; cd ~/mine; {show}; \
         cd ~/app; {show}"
    );
    for (shell, init) in SHELLS.into_iter().filter(|(shell, _)| is_installed_or_left_out(shell, "a test of variables"))
    {
        let world = World::new();
        write(world.repo.join("sub/file"), "");
        world.commit(&world.repo, "Folder");
        let (a, b) = (world.add("a"), world.add("b"));
        std::os::unix::fs::symlink(a.join("sub"), world.home.join("link")).unwrap();
        write(world.home.join("mine/file"), "");
        world.data(&["adopt", "../mine"]);
        let mut command = world.program(shell);
        command.env("DATA", world.repo.join("it's data")).arg("-c").arg(format!("{init}; {story}"));
        let line = |slug: &str, top: &std::path::Path, slot: &str| format!("{slug} {}/it's data {slot}", top.display());
        let wanted = [
            line("a", &a, "1"),
            line("b", &b, "2"),
            line("a", &a, "1"),
            line("mine", &world.repo, "3"),
            line("none", &world.repo, "none"),
        ];
        assert_eq!(Outcome::of(&mut command).succeeded(), wanted.join("\n"), "{shell}");
    }
}

#[test]
fn only_entering_a_lane_or_a_change_to_it_starts_a_program() {
    for (shell, init) in SHELLS.into_iter().filter(|(shell, _)| is_installed_or_left_out(shell, "a test of prompts")) {
        let world = World::new();
        world.add("a");
        let real = env!("CARGO_BIN_EXE_ccamctl");
        write_script(world.home.join("bin/ccamctl"), &format!("echo \"$1\" >>~/started; exec '{real}' \"$@\""));
        // Each `_ccam_follow` is what a prompt does.
        let story = "cd /; _ccam_follow; cd ~/lanes; cd app__a; _ccam_follow; cd .; _ccam_follow; \
                     command ccamctl reset --yes --slug next >/dev/null 2>&1; _ccam_follow; echo $LANE_HOST; cd ~; _ccam_follow";
        let mut command = world.program(shell);
        command.env("PATH", world.path_with_stand_ins()).arg("-c").arg(format!("{init}; {story}"));
        assert_eq!(Outcome::of(&mut command).succeeded(), "next.localhost", "{shell}");
        assert_eq!(read(world.home.join("started")), "shell-init\nenv\nreset\nenv\n", "{shell}");
    }
}

#[test]
fn direnv_is_trusted_in_a_faithful_copy_and_what_it_sets_is_moved() {
    if !is_installed_or_left_out("direnv", "the test of direnv") {
        return;
    }
    let world = World::new();
    write(world.repo.join(".envrc"), "export TOOL=on\nexport URL=\"postgres://$(echo me)@db.invalid/shop\"\n");
    world.commit(&world.repo, "direnv");
    let in_shell = |lane: &str| {
        let story = format!(
            r#"eval "$(direnv hook bash)"; {}; cd ~/lanes/app__{lane}; echo "${{TOOL-off}} $URL""#,
            SHELLS[0].1
        );
        Outcome::of(world.program("bash").args(["-c", &story])).succeeded()
    };
    world.add("before");
    Outcome::of(world.program("direnv").arg("allow")).succeeded();
    world.add("after");
    assert!(in_shell("before").starts_with("off "));
    let after = in_shell("after");
    assert!(after.starts_with("on ") && after.contains(".ccam.invalid") && !after.contains("shop"), "{after}");
}

#[test]
fn another_tools_cd_still_runs_in_bash() {
    let world = World::new();
    world.add("a");
    let init = SHELLS[0].1;
    let story =
        format!(r#"cd() {{ builtin cd "$@" && echo theirs; }}; {init}; {init}; cd ~/lanes/app__a; echo $LANE_SLUG"#);
    assert_eq!(Outcome::of(world.program("bash").args(["-c", &story])).succeeded(), "theirs\na");
}

#[test]
fn the_shell_keeps_its_place_within_the_project() {
    let world = World::new();
    write(world.repo.join("apps/api/main.py"), "");
    world.commit(&world.repo, "Add an app");
    let story =
        r#"eval "$(ccamctl shell-init bash)"; cd apps/api; ccamctl add a >&2; pwd; ccamctl remove --yes >&2; pwd"#;
    let places = [world.root.join("app__a/apps/api"), world.repo.join("apps/api")].map(|it| it.display().to_string());
    assert_eq!(Outcome::of(world.program("bash").args(["-c", story])).succeeded(), places.join("\n"));
}
