//! Random lanes, stacked and not: some conflict, some fail alone, and some fail only together.

use std::path::PathBuf;

use fastrand::Rng;
use serde_json::Value;

use crate::support::*;

struct Lane {
    slug: String,
    path: PathBuf,
    parent: Option<usize>,
    commits: Vec<String>,
}

/// One commit, whose subject is `name`.
fn work(world: &World, rng: &mut Rng, dir: &std::path::Path, name: &str, may_break: bool) {
    let shared = format!("shared-{}", rng.usize(..2));
    match rng.usize(..if may_break { 8 } else { 5 }) {
        0..4 => {
            let mut lines = Vec::from_iter(read(dir.join(&shared)).lines().map(String::from));
            lines[rng.usize(..3) * 4] = name.into();
            write(dir.join(shared), lines.join("\n") + "\n");
        }
        4 => {}
        number => write(dir.join(["bad", "oil", "water"][number - 5]), ""),
    }
    write(dir.join(name), name);
    world.commit(dir, name);
}

/// What git finds once each of the two has been rebased on `main`. `None` if one of them conflicts with `main` itself.
fn git_finds_conflict(world: &World, one: &Lane, other: &Lane) -> Option<bool> {
    let scratch = world.home.join("scratch");
    let merges = |lane: &Lane| {
        let merge = ["merge", "--quiet", "--no-edit", &format!("origin/feat/{}", lane.slug)];
        Outcome::of(world.program("git").current_dir(&scratch).args(merge)).status == 0
    };
    let start = || world.git(&scratch, &["reset", "--quiet", "--hard", "origin/main"]);
    start();
    let is_other_clean = merges(other);
    start();
    (is_other_clean && merges(one)).then(|| !merges(other))
}

#[test]
fn the_base_has_passed_each_lane_is_wholly_in_or_as_it_was_and_conflicts_were_foreseen() {
    for seed in seeds("0..6") {
        eprintln!("seed {seed}");
        let mut rng = Rng::with_seed(seed);
        let world = World::with_tests(&format!(r#"{SUITE}; git rev-parse HEAD^{{tree}} >>"$HOME/passed""#));
        let lines: String = (0..9).map(|number| format!("{number}\n")).collect();
        ["shared-0", "shared-1"].iter().for_each(|file| drop(world.change(&world.repo, file, &lines)));

        let mut lanes: Vec<Lane> = Vec::new();
        for number in 0..rng.usize(3..7) {
            let (slug, parent) =
                (format!("lane-{number}"), (number > 0 && rng.usize(..4) == 0).then(|| rng.usize(..number)));
            let path = world.stack_on(parent.map_or("main", |parent| &lanes[parent].slug), &slug);
            let commits = Vec::from_iter((0..rng.usize(1..3)).map(|commit| format!("{slug}-{commit}")));
            commits.iter().for_each(|name| work(&world, &mut rng, &path, name, true));
            lanes.push(Lane { slug, path, parent, commits });
            if rng.usize(..4) == 0 {
                work(&world, &mut rng, &world.repo, &format!("base-{number}"), false);
            }
        }

        let rows = world.data(&["list", "--git"]);
        world.git(&world.home, &["clone", "--quiet", "app", "scratch"]);
        let unstacked = || lanes.iter().enumerate().filter(|(_, lane)| lane.parent.is_none());
        for (place, one) in unstacked() {
            assert_eq!(rows[place]["work"] == "conflicts", git_finds_conflict(&world, one, one).is_none());
            for (other_place, other) in unstacked().filter(|(other_place, _)| *other_place > place) {
                let is_foreseen = rows[place]["conflicts_with"].as_array().unwrap().contains(&rows[other_place]["id"]);
                assert!(git_finds_conflict(&world, one, other).is_none_or(|found| found == is_foreseen), "{rows}");
            }
        }

        let before = Vec::from_iter(lanes.iter().map(|lane| world.snapshot(&lane.path)));
        let start = world.tip(&world.repo, "main");
        let mut names = Vec::from_iter(lanes.iter().map(|lane| lane.slug.as_str()));
        rng.shuffle(&mut names);
        let reply: Value =
            serde_json::from_str(&world.json(&[&["merge", "--yes"], &names[..]].concat()).stdout).unwrap();
        let results = results(reply.get("data").unwrap_or(&reply["error"]["details"]));

        let history = world.history();
        let is_in = |lane: &Lane| results.contains(&format!("{} merged", lane.slug));
        for (place, lane) in lanes.iter().enumerate() {
            for name in &lane.commits {
                let times = history.iter().filter(|subject| *subject == name).count();
                assert_eq!((times, world.repo.join(name).exists()), (is_in(lane).into(), is_in(lane)), "{reply}");
            }
            assert!(if is_in(lane) { !lane.path.exists() } else { world.snapshot(&lane.path) == before[place] });
            assert!(!is_in(lane) || lane.parent.is_none_or(|parent| is_in(&lanes[parent])));
            let reasons = ["merged", "ECONFLICT", "ETESTS", "EBLOCKED"];
            assert!(
                reasons[..3 + usize::from(lane.parent.is_some())]
                    .iter()
                    .any(|it| results.contains(&format!("{} {it}", lane.slug)))
            );
        }
        if world.tip(&world.repo, "main") != start {
            assert!(read(world.home.join("passed")).contains(&world.tip(&world.repo, "main^{tree}")));
        }
        assert_eq!(world.git(&world.repo, &["rev-list", "--merges", "main"]), "");
        assert_eq!(world.git(&world.repo, &["status", "--porcelain"]), "");

        for _ in lanes.iter().filter(|lane| is_in(lane)) {
            world.data(&["undo", "--yes"]);
        }
        assert_eq!(world.tip(&world.repo, "main"), start);
        assert_eq!(Vec::from_iter(lanes.iter().map(|lane| world.snapshot(&lane.path))), before);
        let state = |rows: &Value| {
            let fields =
                |row: &Value| ["base_branch", "stacked_on", "work", "conflicts_with"].map(|name| row[name].clone());
            Vec::from_iter(rows.as_array().unwrap().iter().map(fields))
        };
        assert_eq!(state(&world.data(&["list", "--git"])), state(&rows));
    }
}
