//! `run`.

use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use crate::support::*;

#[test]
fn a_command_runs_in_the_lane_with_its_variables_and_gives_its_exit_status() {
    let world = World::new();
    world.profile("", &[]);
    let lane = world.add("One");
    let mut command = world.command(&[
        "run",
        "one",
        "--",
        "sh",
        "-c",
        r#"echo "$PWD $WEB_PORT ${GIT_DIR-none} $1"; exit 7"#,
        "-",
        "$(id) --json",
    ]);
    let outcome = Outcome::of(command.env("GIT_DIR", world.repo.join(".git")));
    assert_eq!(
        (outcome.status, outcome.stdout),
        (7, format!("{} {} none $(id) --json\n", lane.display(), world.port_base + 1))
    );
    assert!(world.ctl(&["run", "one", "--", "no-such-program"]).stderr.contains("cannot run no-such-program"));
}

#[test]
fn one_lanes_variables_do_not_follow_into_another() {
    let world = World::new();
    let one = world.add("One");
    world.add("Two");
    write(one.join(".ccam/profile/profile.env"), format!("PORTS=only\nPORT_BASE_only={}", world.port_base));
    let nested = ["run", "one", "--", "ccamctl", "run", "two", "--", "sh", "-c", "echo $LANE_SLUG ${ONLY_PORT-none}"];
    assert_eq!(world.ctl(&nested).succeeded(), "two none");
}

#[test]
fn remove_ends_a_run_and_saves_what_it_wrote_on_its_way_out() {
    let world = World::new();
    let lane = world.add("One");
    let script = "trap 'echo bye > last-words; trap - TERM; kill $$' TERM; sleep 600 & echo $!; wait";
    let mut run = world.command(&["run", "one", "--", "sh", "-c", script]).stdout(Stdio::piped()).spawn().unwrap();
    let child: i64 = BufReader::new(run.stdout.take().unwrap()).lines().next().unwrap().unwrap().parse().unwrap();
    let facts = world.data(&["preflight", "remove", "one"]);
    assert_eq!(facts["warnings"], serde_json::json!(["no-remote"]), "neither it nor its child is left running");
    assert_eq!(facts["stops"][0], format!("run sh (pid {})", run.id()));

    assert_eq!(world.data(&["remove", "one", "--yes"])["untracked"], 1);
    assert!(run.wait().unwrap().signal().is_some() && !is_alive(child));
    world.ctl(&["undo"]).succeeded();
    assert_eq!(read(lane.join("last-words")), "bye\n");
}

#[test]
fn a_run_that_resets_or_removes_its_own_lane_lives_on_with_its_children() {
    let world = World::new();
    world.add("One");
    let script = "sleep 600 & ccamctl reset --yes && ccamctl remove --yes && kill $! && echo survived";
    assert!(world.ctl(&["run", "one", "--", "sh", "-c", script]).succeeded().ends_with("survived"));
}
