//! Each stack that `profile init` knows, from its files to a running lane, against stand-ins for its tools.
//!
//! A fixture in `tests/stacks/` is named after the rows that it covers. It holds a project's files, and the calls that
//! `add --up` and the `test` hook must then make. `tests/real-apps.sh` runs the real tools.

use std::path::{Path, PathBuf};

use crate::support::*;

const TOP: &str = env!("CARGO_MANIFEST_DIR");
const STAND_IN: &str = include_str!("../stacks/stand-in.sh");
const TOOLS: &str = "astro bun bundle cargo composer go gradle mix node nodemon npm nub php pipenv pnpm poetry python3 sqlx tsc \
                     uv vite yarn";

fn fixtures() -> Vec<PathBuf> {
    let entries = Path::new(TOP).join("tests/stacks").read_dir().unwrap().map(|entry| entry.unwrap().path());
    entries.filter(|path| path.extension().is_some_and(|ending| ending == "txt")).collect()
}

/// The calls in their order, but for those of services, which start side by side and are sorted.
fn calls_for(files: &str) -> String {
    let world = World::new().without_spares();
    let write_program = |path: PathBuf| {
        write(&path, STAND_IN);
        set_mode(path, 0o755);
    };
    for (name, text) in format!("\n{files}").split("\n--- ").skip(1).map(|it| it.split_once('\n').unwrap_or((it, ""))) {
        if text.trim() == "@STAND-IN@" {
            write_program(world.repo.join(name))
        } else {
            write(world.repo.join(name), text)
        }
    }
    world.commit(&world.repo, "Add the app");
    TOOLS.split(' ').for_each(|tool| write_program(world.home.join("bin").join(tool)));
    let taken = std::cell::Cell::new(0);
    let new_calls = |takes_them: bool| {
        let calls = std::fs::read_to_string(world.home.join("calls")).unwrap_or_default().split_off(taken.get());
        taken.update(|taken| if takes_them { taken + calls.len() } else { taken });
        calls
    };
    let run = |args: &[&str]| {
        let mut command = world.command(&["--json"]);
        command.args(args).env("PATH", world.path_with_stand_ins()).env("REAL_PYTHON", real_python());
        let data = Outcome::of(&mut command).data();
        (data, new_calls(true))
    };
    let has_tests = run(&["profile", "init"]).0["files"].to_string().contains("test.sh");
    run(&["profile", "check"]);
    world.move_profile_to_own_ports("AUTO_MIGRATE=true");
    let set_up = run(&["add", "one", "--trust"]).1;
    let (stack, mut started) = run(&["up", "one"]);
    // A service without a port may not have spoken yet.
    eventually("every service has started", || {
        (started.clone() + &new_calls(false)).lines().count() >= stack["services"].as_array().unwrap().len()
    });
    started += &new_calls(true);
    for port in stack["ports"].as_array().unwrap() {
        started = started.replace(&port["port"].to_string(), &format!("<{}>", port["name"].as_str().unwrap()));
    }
    let mut started: Vec<_> = started.split_inclusive('\n').collect();
    started.sort_unstable();
    let tested = if has_tests { run(&["hook", "test", "one"]).1 } else { String::new() };
    [set_up, started.concat(), tested].concat().lines().map(|line| format!("{}\n", line.trim_end())).collect()
}

/// Not a version manager's shim, which would find the stand-in.
fn real_python() -> &'static str {
    static PATH: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| {
        Outcome::of(std::process::Command::new("python3").args(["-c", "import sys; print(sys.executable)"])).succeeded()
    });
    &PATH
}

#[test]
fn each_fixture_makes_the_calls_that_it_lists() {
    let differs = |fixture: &PathBuf| {
        let text = read(fixture);
        let (files, expected) = text.split_once("=== calls\n").unwrap();
        println!("{}", fixture.display());
        let calls = calls_for(files);
        (calls != expected).then(|| format!("{} made these calls instead:\n{calls}", fixture.display()))
    };
    let mistakes: String = fixtures().iter().filter_map(differs).collect();
    assert!(mistakes.is_empty(), "{mistakes}");
}

#[test]
fn each_row_of_the_table_has_a_fixture() {
    let table = read(Path::new(TOP).join("supervisor/src/presets/stacks.toml"));
    let covered: Vec<_> =
        fixtures().iter().map(|path| path.file_stem().unwrap().to_str().unwrap().to_owned()).collect();
    let rows = table.lines().filter_map(|line| line.strip_prefix("name = \"")?.strip_suffix('"'));
    for row in rows.filter(|row| !row.ends_with("-tests")) {
        assert!(covered.iter().any(|name| name.split('+').any(|part| part == row)), "{row} has no fixture");
    }
}
