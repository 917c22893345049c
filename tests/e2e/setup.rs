//! What a new lane is given: copied files, env files, and its set-up hooks.

use std::os::unix::fs::{MetadataExt, symlink};

use crate::support::*;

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
    let file = read(world.add("One").join(".env"));
    assert!(file.matches(".ccam.invalid").count() == 2 && !file.contains("localhost"), "{file}");
    let mut run = world.command(&["run", "one", "--", "printenv", "DATABASE_URL"]);
    assert!(Outcome::of(run.env("DATABASE_URL", "postgres://me@localhost/shared")).succeeded().contains("@untrusted."));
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
    let published = format!("0.0.0.0:{}->80/tcp", world.port_base + 1);
    write_script(
        world.home.join("bin/docker"),
        &format!(r#"case "$*" in *"project=$(cat ~/project)") echo '{published}';; esac"#),
    );
    world.add("One");
    let up = world
        .command(&["--json", "up", "one"])
        .env("PATH", world.path_with_stand_ins())
        .stdout(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    eventually("boot has run", || world.home.join("project").exists());
    let _engine = std::net::TcpListener::bind(("127.0.0.1", world.port_base + 1)).unwrap();
    assert_eq!(Outcome::from(up.wait_with_output().unwrap()).data()["healthy"], true);
}
