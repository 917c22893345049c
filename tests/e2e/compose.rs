//! The Compose preset against a real engine, which `.ci/with-docker` starts. Its one image is `busybox`.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::Value;

use crate::support::*;

/// A world that has the Compose plug-in, and a profile from `init`.
struct Engine(World);

impl Engine {
    fn with(files: &[(&str, &str)]) -> Self {
        let world = World::new().without_spares();
        std::os::unix::fs::symlink(
            std::env::var("DOCKER_CONFIG").expect("run under .ci/with-docker"),
            world.home.join(".docker"),
        )
        .unwrap();
        files.iter().for_each(|(name, text)| write(world.repo.join(name), text));
        world.commit(&world.repo, "Add the app");
        let engine = Self(world);
        engine.ctl(&["profile", "init"]).data();
        engine
    }

    fn ctl(&self, args: &[&str]) -> Outcome {
        Outcome::of(self.0.command(&["--json"]).args(args).env("DOCKER_BUILDKIT", "0"))
    }

    fn docker(&self, args: &[&str]) -> String {
        Outcome::of(self.0.program("docker").args(args)).succeeded()
    }

    /// Those of the lane's Compose project.
    fn count(&self, what: &str, project: &str) -> usize {
        self.docker(&[what, "ls", "--quiet", "--filter", &format!("label=com.docker.compose.project={project}")])
            .lines()
            .count()
    }

    fn page(&self, lane: &str, path: &str) -> String {
        let port = self.0.port(lane, "web");
        let mut page = String::new();
        // The engine takes connections before the container does.
        let mut ask = || {
            let (mut line, mut answer) = (TcpStream::connect(("127.0.0.1", port)).ok()?, String::new());
            line.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes())
                .and_then(|()| line.read_to_string(&mut answer))
                .ok()?;
            page = answer.split_once("\r\n\r\n").filter(|(head, _)| head.contains(" 200 "))?.1.trim().into();
            (!page.is_empty()).then_some(())
        };
        eventually("the page is served", || ask().is_some());
        page
    }
}

const EVERY_FIXED_NAME: &str = r#"
services:
  web:
    build: .
    image: shop:latest
    container_name: shop-web
    stop_signal: SIGKILL
    command: httpd -f -h /site
    ports: ["8080:80"]
    volumes: [".:/site", "data:/site/data"]
    networks: {inner: {ipv4_address: 172.29.7.10}}
  worker:
    image: shop
    stop_signal: SIGKILL
    command: sh -c 'until wget -qO /data/fetched http://shop-web/name; do sleep 0.1; done; cp /built /data; exec sleep 600'
    volumes: ["data:/data"]
    networks: [inner]
volumes:
  data: {name: shop-data, driver_opts: {type: none, o: bind, device: /srv/shop}}
networks:
  inner: {name: shop, ipam: {config: [{subnet: 172.29.7.0/24}]}}
"#;

fn shop() -> Engine {
    let dockerfile = "FROM busybox\nCOPY name /built\n";
    Engine::with(&[
        ("compose.yaml", EVERY_FIXED_NAME),
        ("Dockerfile", dockerfile),
        ("name", "base"),
        ("data/.keep", ""),
    ])
}

#[test]
#[ignore = "needs .ci/with-docker"]
fn two_lanes_have_their_own_images_names_volumes_and_networks() {
    let engine = shop();
    for name in ["a", "b"] {
        write(engine.0.add(name).join("name"), name);
        assert_eq!(engine.ctl(&["up", name]).data()["healthy"], true);
    }
    for name in ["a", "b"] {
        assert_eq!(["/name", "/data/fetched", "/data/built"].map(|path| engine.page(name, path)), [name; 3]);
    }
    let [a, b] = ["a", "b"].map(|name| engine.0.variable(name, "COMPOSE_PROJECT_NAME"));
    engine.ctl(&["down", "a"]).data();
    assert_eq!([engine.count("container", &a), engine.count("volume", &a), engine.count("container", &b)], [0, 1, 2]);

    engine.ctl(&["remove", "b", "--yes"]).data();
    assert_eq!(["container", "volume", "network"].map(|what| engine.count(what, &b)), [0; 3]);
    assert!(!engine.docker(&["image", "ls"]).contains(&b));
    engine.ctl(&["undo"]).data();
    engine.ctl(&["up", "b"]).data();
    assert_eq!(engine.page("b", "/data/built"), "b");
    ["a", "b"].iter().for_each(|name| drop(engine.ctl(&["remove", name, "--yes"]).data()));
}

#[test]
#[ignore = "needs .ci/with-docker"]
fn its_trial_passes_and_leaves_no_container() {
    let engine = shop();
    engine.0.move_profile_to_own_ports("");
    let before = engine.docker(&["volume", "ls"]);
    assert_mentions(&engine.ctl(&["profile", "check", "--run"]).data()["proven"], "web answers with status 200");
    assert_eq!(
        (engine.docker(&["container", "ls", "--all", "--quiet"]), engine.docker(&["volume", "ls"])),
        (String::new(), before)
    );
}

#[test]
#[ignore = "needs .ci/with-docker"]
fn a_file_of_databases_serves_the_app_that_runs_outside_it() {
    let compose = "services:\n  db:\n    image: postgres\n    stop_signal: SIGKILL\n    ports: ['5432:5432']\n    volumes: ['rows:/rows']\n    \
                   command: sh -c 'date +%s%N$$HOSTNAME >>/rows/index.html; exec httpd -f -p 5432 -h /rows'\n    \
                   healthcheck: {test: 'wget -qO- 127.0.0.1:5432', interval: 100ms}\nvolumes: {rows: {}}\n";
    let ask = "fetch(`http://127.0.0.1:${new URL(url).port}`).then((answer) => answer.text())";
    let url = "const url = require('fs').readFileSync('.env', 'utf8').trim().split('=')[1];";
    let server = format!(
        "{url}\nrequire('http').createServer(async (_, page) => page.end(await {ask})).listen(process.env.PORT)"
    );
    Outcome::of(std::process::Command::new("docker").args(["tag", "busybox", "postgres"])).succeeded();
    let engine = Engine::with(&[
        ("compose.yaml", compose),
        (".gitignore", ".env\nnode_modules\nmigrated"),
        (".env.example", "DATABASE_URL=postgres://app@localhost:5432/app"),
        ("package.json", r#"{"scripts": {"dev": "node server.js", "db:migrate": "node migrate.js >migrated"}}"#),
        ("server.js", &server),
        ("migrate.js", &format!("{url}\n{ask}.then(console.log)")),
        ("drizzle.config.js", ""),
        ("drizzle/0.sql", ""),
    ]);
    let first_row = |name: &str| {
        let lane: Value = engine.ctl(&["add", name, "--up"]).data();
        let row = engine.page(name, "/").lines().next().unwrap().to_owned();
        assert!(read(std::path::Path::new(lane["cwd"].as_str().unwrap()).join("migrated")).starts_with(&row));
        row
    };
    assert_ne!(first_row("a"), first_row("b"));

    // Its volume goes with the lane, so the lane that comes back is migrated again.
    engine.ctl(&["remove", "a", "--yes"]).data();
    engine.ctl(&["undo"]).data();
    engine.ctl(&["up", "a"]).data();
    assert!(engine.page("a", "/").lines().count() > 1);
    ["a", "b"].iter().for_each(|name| drop(engine.ctl(&["remove", name, "--yes"]).data()));
}

#[test]
fn without_compose_check_says_so_and_the_lane_that_never_started_is_removed() {
    let world = World::new().without_spares();
    write(world.repo.join("compose.yaml"), EVERY_FIXED_NAME);
    world.commit(&world.repo, "Add the app");
    write_script(world.home.join("bin/docker"), "echo \"'$1' is not a docker command\" >&2; exit 1");
    let run =
        |args: &[&str]| Outcome::of(world.command(&["--json"]).args(args).env("PATH", world.path_with_stand_ins()));
    assert_mentions(&run(&["profile", "init"]).data()["notices"], "needs docker compose");
    assert_mentions(&run(&["profile", "check"]).error("EBADPROFILE", 1), "docker compose is not installed");
    run(&["add", "a", "--up"]).error("EHOOK", 1);
    run(&["remove", "a", "--yes"]).data();
}
