//! What a new lane is given: copied files, env files, and the hooks that run unasked once they are trusted.

use std::os::unix::fs::{MetadataExt, symlink};

use crate::support::*;

/// Each hook appends its name to `~/ran`.
fn logging_profile(world: &World, keys: &str) {
    let hooks = ["bootstrap", "migrate", "seed", "boot", "stop", "teardown"]
        .map(|name| (name, format!("printf '{name} ' >> ~/ran")));
    world.profile("", &hooks.each_ref().map(|(name, script)| (*name, script.as_str())));
    write(world.repo.join(".ccam/profile/profile.env"), keys);
}

fn ran(world: &World) -> String {
    let ran = std::fs::read_to_string(world.home.join("ran")).unwrap_or_default();
    write(world.home.join("ran"), "");
    ran.trim_end().into()
}

#[test]
fn nothing_runs_unasked_until_it_is_trusted_and_up_makes_up_for_it() {
    let world = World::new();
    logging_profile(&world, "AUTO_MIGRATE=true");
    write(world.repo.join(".ccam/profile/lane.env"), "SLY=1");
    assert!(world.ctl(&["add", "One"]).stderr.contains("`ccamctl up 1`, which trusts it"));
    assert_eq!((ran(&world).as_str(), world.data(&["env", "one"]).get("SLY")), ("", None));

    for (verb, expected) in [
        (&["up", "one"][..], "bootstrap migrate seed boot"),
        (&["up", "one"], "stop boot"),
        (&["reset", "one", "--yes"], "stop bootstrap migrate seed"),
        (&["remove", "one", "--yes"], "teardown"),
        (&["undo", "one"], "bootstrap"),
        (&["add", "Two"], "bootstrap migrate seed"),
        (&["up", "two"], "boot"),
    ] {
        world.ctl(verb).succeeded();
        assert_eq!(ran(&world), expected, "{verb:?}");
    }

    write(world.repo.join(".ccam/profile/lib/helper.sh"), "a change");
    world.ctl(&["remove", "two", "--yes"]).succeeded();
    assert_eq!(ran(&world), "");
    world.ctl(&["trust"]).succeeded();
    world.ctl(&["trust", "--revoke"]).succeeded();
    world.add("Three");
    assert_eq!(ran(&world), "");
}

#[test]
fn trust_in_one_repository_is_not_trust_in_another() {
    let world = World::new();
    logging_profile(&world, "");
    world.commit(&world.repo, "Profile");
    world.ctl(&["trust"]).succeeded();
    world.git(&world.home, &["clone", "--quiet", "app", "other"]);
    world.ctl(&["add", "One", "--repo", "../other"]).succeeded();
    assert_eq!(ran(&world), "");
}

#[test]
fn without_a_database_of_its_own_a_lane_is_not_migrated() {
    let world = World::new();
    logging_profile(&world, "");
    world.ctl(&["trust"]).succeeded();
    assert!(world.ctl(&["add", "One"]).stderr.contains("AUTO_MIGRATE"));
    assert_eq!(ran(&world), "bootstrap");
}

#[test]
fn a_failed_step_leaves_the_lane_idle_with_its_error() {
    let world = World::new();
    world.profile("", &[("bootstrap", "echo no network; test -e ~/fixed"), ("teardown", "false"), ("boot", SERVE)]);
    world.ctl(&["trust"]).succeeded();
    assert_eq!(world.json(&["add", "One"]).error("EHOOK", 1)["details"]["lines"][0], "no network");
    assert_eq!(world.data(&["show", "one"])["status"], "idle");
    assert_eq!(world.data(&["runtime", "one"])["last_error"]["hook"], "bootstrap");
    write(world.home.join("fixed"), "");
    assert!(world.data(&["up", "one"])["last_error"].is_null());

    assert_eq!(world.data(&["preflight", "remove", "one"])["not_undoable"][0], "what the teardown hook does");
    world.json(&["remove", "one", "--yes"]).error("EHOOK", 1);
    assert!(world.root.join("app__one/index.html").exists());
}

#[test]
fn worktreeinclude_copies_only_what_matches_and_is_ignored() {
    let world = World::new();
    write(world.repo.join(".gitignore"), "node_modules/\n.env\nlocal/\n*.key\nshared\n");
    write(
        world.repo.join(".worktreeinclude"),
        "\u{feff}.env\r\nlocal/\r\n!local/big\r\nnotes.txt\r\nshared\r\nnode_modules/.patches/\r\n",
    );
    write(world.repo.join("api/main.py"), "");
    world.commit(&world.repo, "Rules");
    let copied = [".env", "api/.env", "local/deep/a b", "node_modules/.patches/p"];
    let left = ["node_modules/x/.env", "local/big", "notes.txt", "other.key"];
    copied.iter().chain(&left).for_each(|path| write(world.repo.join(path), path));
    symlink(&world.home, world.repo.join("shared")).unwrap();

    let lane = world.add("One");
    assert_eq!(copied.map(|path| read(lane.join(path))), copied);
    assert!(left.iter().chain(&["shared"]).all(|path| !lane.join(path).exists()));
    write(lane.join("local/deep/a b"), "edited");
    assert_eq!(read(world.repo.join("local/deep/a b")), "local/deep/a b");
}

#[test]
fn env_files_get_the_lanes_keys_and_follow_a_port_that_moves() {
    let world = World::new();
    world.profile("ENV_FILES='.env api/.env'", &[("boot", SERVE)]);
    write(world.repo.join(".ccam/profile/lane.env"), "PORT=${WEB_PORT}\nURL=http://${LANE_HOST}:${PORT}/$(id)");
    let source = "\u{feff}# mine\r\nexport PORT=3000 # web\r\nSECRET='a\r\nb'";
    write(world.repo.join(".env"), source);
    write(world.repo.join("api/.env.example"), "A=1\n");
    let expected = |port| {
        format!(
            "\u{feff}# mine\r\nexport PORT={port} # web\r\nSECRET='a\r\nb'\r\nURL='http://one.localhost:{port}/$(id)'\r\n"
        )
    };

    world.ctl(&["trust"]).succeeded();
    let (lane, port) = (world.add("One"), world.port_base + 1);
    assert_eq!(read(lane.join(".env")), expected(port));
    assert!(read(lane.join("api/.env")).starts_with(&format!("A=1\nPORT={port}\n")));
    assert_eq!(lane.join(".env").metadata().unwrap().mode() & 0o777, 0o600);
    assert_eq!(world.ctl(&["run", "one", "--", "printenv", "PORT"]).succeeded(), port.to_string());

    let _stranger = std::net::TcpListener::bind(("127.0.0.1", port)).unwrap();
    world.ctl(&["up", "one"]).succeeded();
    assert_eq!((read(lane.join(".env")), read(world.repo.join(".env"))), (expected(port + 100), source.into()));
}

#[test]
fn no_env_file_is_written_that_is_tracked_unignored_or_behind_a_link() {
    let world = World::new();
    write(world.repo.join("tracked/.env"), "PORT=1");
    write(world.home.join("outside/.env"), "PORT=1");
    symlink(world.home.join("outside"), world.repo.join("link")).unwrap();
    world.git(&world.repo, &["add", "--force", "tracked/.env"]);
    world.commit(&world.repo, "Traps");
    world.profile("ENV_FILES='tracked/.env link/.env plain.env'", &[]);
    write(world.repo.join(".ccam/profile/lane.env"), "PORT=${WEB_PORT}");
    world.ctl(&["trust"]).succeeded();

    assert_eq!(world.ctl(&["add", "One"]).stderr.matches("was left alone").count(), 3);
    assert_eq!(world.git(&world.root.join("app__one"), &["status", "--porcelain", "--ignored"]), "");
    assert_eq!(read(world.home.join("outside/.env")), "PORT=1");
}

#[test]
fn a_lane_that_lacks_its_database_never_names_the_shared_one() {
    let world = World::new();
    world.profile("DATABASE=$UNTRUSTED_SERVER", &[]);
    write(world.repo.join(".worktreeinclude"), ".env");
    write(world.repo.join(".env"), "DATABASE_URL=postgres://me@localhost/shared\nREDIS_URL=redis://localhost\n");
    assert_eq!(read(world.add("One").join(".env")), "DATABASE_URL=\nREDIS_URL=redis://localhost\n");
    let mut run = world.command(&["run", "one", "--", "printenv", "DATABASE_URL"]);
    assert_eq!(Outcome::of(run.env("DATABASE_URL", "postgres://me@localhost/shared")).succeeded(), "");
}

#[test]
fn an_adopted_lane_gets_ports_only() {
    let world = World::new();
    world.profile("ENV_FILES=.env\nLANE_DIRS=uploads", &[("bootstrap", "touch made"), ("boot", SERVE)]);
    write(world.repo.join(".ccam/profile/lane.env"), "PORT=${WEB_PORT}");
    world.commit(&world.repo, "Profile");
    world.ctl(&["adopt"]).succeeded();
    world.ctl(&["up"]).succeeded();
    assert_eq!(world.git(&world.repo, &["status", "--porcelain", "--ignored"]), "");
    assert!(!world.repo.join("uploads").exists());
}

#[test]
fn a_port_that_the_lanes_compose_project_publishes_is_its_own() {
    let world = World::new();
    // The test stands in for the engine: it listens once `boot` has run, and a mock `docker` says whose port that is.
    world.profile("", &[("boot", "# docker compose up\necho $COMPOSE_PROJECT_NAME > ~/project")]);
    let docker = world.home.join("bin/docker");
    write(
        &docker,
        format!(
            "#!/bin/sh\ncase \"$*\" in *\"project=$(cat ~/project)\") echo '0.0.0.0:{}->80/tcp';; esac\n",
            world.port_base + 1
        ),
    );
    std::fs::set_permissions(&docker, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!("{}/bin:{}", world.home.display(), std::env::var("PATH").unwrap());
    world.add("One");
    let up =
        world.command(&["--json", "up", "one"]).env("PATH", path).stdout(std::process::Stdio::piped()).spawn().unwrap();
    eventually("boot has run", || world.home.join("project").exists());
    let _engine = std::net::TcpListener::bind(("127.0.0.1", world.port_base + 1)).unwrap();
    assert_eq!(Outcome::from(up.wait_with_output().unwrap()).data()["healthy"], true);
}
