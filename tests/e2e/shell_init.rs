//! `shell-init`, in the real shells.

use crate::support::*;

#[test]
fn the_shell_follows_into_lanes_and_out_of_a_removed_one() {
    let story = "ccamctl add One >/dev/null; pwd; ccamctl add Two >/dev/null; lane one; pwd; lane nope; pwd; \
                 ccamctl remove two --yes >/dev/null; pwd; mkdir sub; cd sub; ccamctl reset --yes >/dev/null; pwd; lane --help; ccamctl --json remove --yes >/dev/null; pwd; \
                 ccamctl undo one >/dev/null; pwd; ccamctl remove || echo refused; pwd; \
                 export CCAM_LANE_VARS=LANE_DIR LANE_DIR=/other; lane - 2>&1; pwd";
    for (shell, init) in [
        ("bash", r#"eval "$(ccamctl shell-init bash)""#),
        ("zsh", r#"eval "$(ccamctl shell-init zsh)""#),
        ("fish", "ccamctl shell-init fish | source"),
    ] {
        if is_installed_or_left_out(shell, "the test of shell functions") {
            let mut world = World::new();
            world.root = world.home.join("my $lanes 'x'");
            let (one, source) = (world.root.join("app__one").display().to_string(), world.repo.display().to_string());
            let printed = Outcome::of(world.program(shell).arg("-c").arg(format!("{init}; {story}"))).succeeded();
            assert_eq!(
                printed.lines().collect::<Vec<_>>(),
                [
                    &one,
                    &one,
                    &one,
                    &one,
                    &one,
                    &source,
                    &one,
                    "refused",
                    &one,
                    "warning: this shell still has the variables of /other",
                    &source
                ],
                "{shell}"
            );
        }
    }
}
