//! `env`, and the environment that hooks get.

use crate::support::*;

#[test]
fn env_and_hooks_agree_on_the_lanes_variables() {
    let world = World::with_lane("", &[("test", "env")]);
    let (variables, root) = (world.data(&["env", "a"]), world.root.display());
    let seen = Outcome::of(world.command(&["hook", "test", "a"]).env("GIT_DIR", "/x").env("LANE", "9")).succeeded();
    for (name, value) in [
        ("LANE", "1".to_owned()),
        ("LANE_ID", "1".into()),
        ("LANE_SLUG", "a".into()),
        ("LANE_HOST", "a.localhost".into()),
        ("LANE_DIR", format!("{root}/app__a")),
        ("RUN_DIR", format!("{root}/.state/lane1/run")),
        ("LOG_DIR", format!("{root}/.state/lane1/logs")),
        ("PROFILE_DIR", format!("{}/.ccam/profile", world.repo.display())),
        ("SOURCE_REPO", world.repo.display().to_string()),
        ("WEB_PORT", (world.port_base + 1).to_string()),
    ] {
        assert_eq!(variables[name], value);
        assert!(seen.lines().any(|line| line == format!("{name}={value}")), "{name} in {seen}");
    }
    assert!(!seen.contains("GIT_DIR"));
}

#[test]
fn another_lanes_variables_are_dropped() {
    let world = World::with_lane("", &[("test", r#"echo "$LANE_SLUG ${API_PORT-none} $MINE""#)]);
    write(world.add("b").join(".ccam/profile/profile.env"), format!("PORTS=api\nPORT_BASE_api={}", world.port_base));
    for then in ["", r#"eval "$(ccamctl env a)";"#] {
        let script = format!(r#"eval "$(ccamctl env b)"; {then} MINE=kept ccamctl hook test a"#);
        assert_eq!(Outcome::of(world.program("sh").args(["-c", &script])).succeeded(), "a none kept");
    }
}

#[test]
fn a_profile_is_read_as_its_author_meant_and_never_run() {
    let world = World::with_lane("", &[("test", r#"echo "$A|$B|$C|$D""#)]);
    let text = "\u{feff}A=x#y\r\n\r\nB='x # y'\r\nexport C=1 # one\r\nD=$(id)\r\n";
    write(world.repo.join(".ccam/profile/profile.env"), text);
    assert_eq!(world.ctl(&["hook", "test", "a"]).succeeded(), "x#y|x # y|1|$(id)");
}

#[test]
fn lanes_of_one_name_in_two_repositories_have_two_hosts() {
    let world = World::new();
    world.git(&world.home, &["clone", "--quiet", "app", "other"]);
    world.add("fix");
    world.data(&["add", "fix", "--repo", "../other"]);
    let hosts = || ["1", "2"].map(|lane| world.variable(lane, "LANE_HOST"));
    assert_eq!(hosts(), ["fix.localhost", "fix-2.localhost"]);
    world.data(&["reset", "1", "--yes", "--slug", "next"]);
    world.data(&["reset", "2", "--yes"]);
    assert_eq!(hosts(), ["next.localhost", "fix-2.localhost"]);
}
