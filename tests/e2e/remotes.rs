//! The base comes from its own remote, whatever that is called and however the repository was cloned.

use std::path::{Path, PathBuf};

use crate::support::*;

/// Makes a bare copy of the repository, and a clone from which a colleague pushes to it.
fn server(world: &World, name: &str) -> (String, PathBuf) {
    let (bare, clone) = (format!("{name}.git"), format!("{name}-clone"));
    world.git(&world.home, &["clone", "--quiet", "--bare", "app", &bare]);
    world.git(&world.home, &["clone", "--quiet", &bare, &clone]);
    (world.home.join(bare).display().to_string(), world.home.join(clone))
}

fn push(world: &World, clone: &Path, branch: &str, message: &str) -> String {
    let commit = world.commit(clone, message);
    world.git(clone, &["push", "--quiet", "origin", &format!("HEAD:refs/heads/{branch}")]);
    commit
}

#[test]
fn add_and_reset_fetch_what_the_base_tracks() {
    for (remote, branch, has_origin, tracks, refspec) in [
        ("upstream", "main", true, true, None),
        ("upstream", "trunk", true, true, None),
        ("github", "main", false, false, None),
        ("team/server", "main", true, true, None),
        ("upstream", "main", false, true, Some("+refs/heads/*:refs/remotes/elsewhere/*")),
        ("upstream", "main", false, true, Some("+refs/heads/only/*:refs/remotes/upstream/only/*")),
    ] {
        let world = World::new();
        let (url, colleague) = server(&world, "server");
        let configure = |name: &str, value: &str| world.git(&world.repo, &["config", name, value]);
        if has_origin {
            world.add_origin();
        }
        world.git(&world.repo, &["remote", "add", remote, &url]);
        if tracks {
            configure("branch.main.remote", remote);
            configure("branch.main.merge", &format!("refs/heads/{branch}"));
        }
        if let Some(refspec) = refspec {
            configure(&format!("remote.{remote}.fetch"), refspec);
        }

        let first = push(&world, &colleague, branch, "Before add");
        assert_eq!(world.data(&["add", "a", "--fetch"])["head"], first, "{remote} {refspec:?}");
        let second = push(&world, &colleague, branch, "Before reset");
        world.data(&["reset", "a", "--yes"]);
        assert_eq!(world.git(&world.root.join("app__a"), &["rev-parse", "HEAD"]), second, "{remote} {refspec:?}");
    }
}

#[test]
fn a_branch_is_opened_from_the_remote_that_has_it() {
    let world = World::new();
    world.add_origin();
    let (url, colleague) = server(&world, "fork");
    world.git(&world.repo, &["remote", "add", "alice", &url]);
    let commit = push(&world, &colleague, "fix-cart", "Fix");
    let lane = world.data(&["add", "--branch", "alice/fix-cart", "--fetch"]);
    assert_eq!([&lane["head"], &lane["branch"]], [&commit, "fix-cart"]);
    assert_eq!(world.git(&world.repo, &["config", "branch.fix-cart.remote"]), "alice");
}
