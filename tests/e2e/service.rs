//! The daemon as a user service.

use crate::support::*;

/// Quotes, a specifier, a variable and markup, none of which a manager may act on.
const AWKWARD_ROOT: &str = "my \"lanes\" 100%h $HOME <&>";

#[test]
fn under_systemd_a_stack_outlives_restart_stop_and_upgrade() {
    let has_systemd = std::path::Path::new("/lib/systemd/systemd").exists() && nix::unistd::geteuid().is_root();
    if !is_met_or_left_out(has_systemd, "the systemd service", "root and systemd") {
        return;
    }
    let world = World::new();
    world.profile("", &[("boot", SERVE)]);
    let project = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut story = world.program(project.join(".ci/with-user-systemd"));
    story.arg("bash").arg(project.join("tests/systemd.sh")).arg(project.join("protocol/examples/client.py"));
    let printed = Outcome::of(story.env("LANES_ROOT", world.home.join(AWKWARD_ROOT))).succeeded();
    assert!(printed.ends_with("the stack survived it all"), "{printed}");
}

#[test]
fn the_launchd_plist_holds_the_root_as_text() {
    let world = World::new();
    let root = world.home.join(AWKWARD_ROOT);
    let plist = Outcome::of(world.command(&["service", "print", "--manager", "launchd"]).env("LANES_ROOT", &root));
    write(world.repo.join("job.plist"), plist.succeeded());
    let show = "import plistlib; job = plistlib.load(open('job.plist', 'rb'))\n\
                print(job['EnvironmentVariables']['LANES_ROOT'], job['AbandonProcessGroup'], job['ProgramArguments'][1])";
    let read_back = Outcome::of(world.program("python3").args(["-c", show])).succeeded();
    assert_eq!(read_back, format!("{} True --launchd", root.display()));
}

#[cfg(target_os = "linux")]
#[test]
fn without_a_manager_install_fails_and_leaves_nothing() {
    let world = World::new();
    let unit = world.data(&["service", "print"])["path"].as_str().unwrap().to_owned();
    let error = Outcome::of(world.command(&["--json", "service", "install"]).env("PATH", "")).error("EIO", 1);
    assert!(error["hint"].as_str().unwrap().contains("on demand") && !std::path::Path::new(&unit).exists());
}
