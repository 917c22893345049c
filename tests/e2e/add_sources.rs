//! `add` from every kind of repository.

use std::io::{Read, Write};
use std::net::TcpListener;

use crate::support::*;

#[test]
fn a_linked_worktree_or_a_subfolder_stands_for_the_main_checkout() {
    let world = World::new();
    world.git(&world.repo, &["worktree", "add", "--quiet", "../linked"]);
    write(world.repo.join("sub/file"), "");
    for (slug, from) in [("a", "../linked"), ("b", "sub"), ("c", ".git")] {
        assert_eq!(world.data(&["add", slug, "--repo", from])["source_repo"], world.repo.to_str().unwrap());
        assert_eq!(read(world.root.join(format!("app__{slug}/index.html"))), "hello\n");
    }
}

#[test]
fn a_bare_repository_is_a_source() {
    let world = World::new();
    let origin = world.add_origin();
    assert_eq!(world.data(&["add", "a", "--repo", "../origin.git"])["source_repo"], origin.to_str().unwrap());
    assert_eq!(world.git(&world.root.join("origin__a"), &["status", "--short", "--branch"]), "## feat/a");
}

#[test]
fn a_checkout_whose_git_directory_lies_elsewhere_is_the_source_and_gives_the_profile() {
    let world = World::new();
    world.git(&world.repo, &["init", "--quiet", "--separate-git-dir", "../store"]);
    world.profile("", &[("test", "echo found")]);
    assert_eq!(world.data(&["add", "a"])["source_repo"], world.repo.to_str().unwrap());
    assert_eq!(world.ctl(&["hook", "test", "a"]).succeeded(), "found");
    world.data(&["reset", "a", "--yes"]);
    world.data(&["remove", "a", "--yes"]);
    world.data(&["undo", "u2"]);
    assert_eq!(read(world.root.join("app__a/index.html")), "hello\n");
}

#[test]
fn a_sparse_source_gives_a_sparse_lane() {
    let world = World::new();
    ["in/file", "out/file"].iter().for_each(|file| write(world.repo.join(file), ""));
    world.commit(&world.repo, "Folders");
    world.git(&world.repo, &["sparse-checkout", "set", "in"]);
    let lane = world.add("a");
    assert!(lane.join("in/file").exists() && !lane.join("out").exists());
    assert_eq!(world.git(&lane, &["status", "--short"]), "");
}

#[test]
fn submodules_are_checked_out_and_a_submodule_can_be_a_source() {
    let world = World::new();
    let library = world.add_origin();
    world.git(&world.repo, &["submodule", "--quiet", "add", library.to_str().unwrap(), "lib"]);
    world.commit(&world.repo, "Library");
    let lane = world.data(&["add", "a", "--base", &world.git(&world.repo, &["rev-parse", "HEAD"])]);
    assert_eq!(read(format!("{}/lib/index.html", lane["cwd"].as_str().unwrap())), "hello\n");
    assert_eq!(world.data(&["add", "b", "--repo", "lib"])["source_repo"], world.repo.join("lib").to_str().unwrap());
    assert_eq!(world.git(&world.root.join("lib__b"), &["status", "--short", "--branch"]), "## feat/b");
}

#[test]
fn a_required_filter_is_found_on_the_callers_path_or_named() {
    let world = World::new();
    write(world.repo.join(".gitattributes"), "*.html filter=shout\n");
    world.commit(&world.repo, "Filter");
    for (key, value) in [("smudge", "shout-filter"), ("clean", "tr A-Z a-z"), ("required", "true")] {
        world.git(&world.repo, &["config", &format!("filter.shout.{key}"), value]);
    }
    let before = world.git_lists();
    assert_mentions(&world.json(&["add", "a"]).error("EGIT", 1), "shout-filter");
    assert!(world.git_lists() == before && !world.root.join("app__a").exists());

    write_script(world.home.join("bin/shout-filter"), "tr a-z A-Z");
    Outcome::of(world.command(&["add", "b"]).env("PATH", world.path_with_stand_ins())).succeeded();
    assert_eq!(read(world.root.join("app__b/index.html")), "HELLO\n");
}

#[test]
fn variables_that_point_git_elsewhere_are_ignored() {
    let world = World::new();
    let mut add = world.command(&["add", "a"]);
    add.env("GIT_DIR", world.add_origin())
        .env("GIT_WORK_TREE", &world.home)
        .env("GIT_INDEX_FILE", world.home.join("i"));
    assert_eq!(read(Outcome::of(&mut add).succeeded() + "/index.html"), "hello\n");
    assert!(world.git_lists().contains("feat/a") && !world.home.join("i").exists());
}

#[test]
fn a_credential_helper_that_hangs_costs_a_warning_and_holds_up_no_other_add() {
    let world = World::new();
    let remote = TcpListener::bind("127.0.0.1:0").unwrap();
    world.git(&world.repo, &["remote", "add", "origin", &format!("http://{}/app", remote.local_addr().unwrap())]);
    write_script(world.home.join("helper"), GATE);
    world.git(&world.repo, &["config", "credential.helper", world.home.join("helper").to_str().unwrap()]);
    let add = world.background(&["add", "a", "--fetch"]);
    let (mut request, _) = remote.accept().unwrap();
    assert!(request.read(&mut [0; 4096]).unwrap() > 0);
    request.write_all(b"HTTP/1.1 401 No\r\nWWW-Authenticate: Basic realm=\"x\"\r\nContent-Length: 0\r\n\r\n").unwrap();
    let helper = world.await_pid("arrived");
    world.add("b");
    assert!(is_alive(helper));
    assert_mentions(&add.finish().data()["notices"], "the base may be stale");
    eventually("the helper is gone", || !is_alive(helper));
}

#[test]
fn a_worktree_that_another_git_is_still_registering_does_not_fail_an_add() {
    let world = World::new();
    let admin = world.repo.join(".git/worktrees/half");
    write(admin.join("gitdir"), format!("{}/half/.git\n", world.home.display()));
    write(admin.join("commondir"), "");
    // The other git gets to write the file once a listing has tripped over it.
    let finish = format!(r#"case "$*" in *"worktree list"*) rm -rf '{}';; esac"#, admin.display());
    write_script(
        world.home.join("bin/git"),
        &format!("PATH=${{PATH#*:}} git \"$@\" && exit\nstatus=$?\n{finish}\nexit $status"),
    );
    Outcome::of(world.command(&["add", "a"]).env("PATH", world.path_with_stand_ins())).succeeded();
    assert!(!admin.exists());
}
