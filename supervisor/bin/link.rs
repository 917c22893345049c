//! The build script of the two programs. Both start all the time, `ccamctl` on each tool call of an agent and `ccamd` as
//! each keeper, so on Linux they are linked to start quickly.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=supervisor/bin/link.rs");
    let variable = |name| env::var(name).unwrap_or_default();
    if !variable("TARGET").ends_with("-linux-gnu") || variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static") {
        return;
    }
    // At a fixed address they have no relocations to apply, and keepers share the pages that those would dirty.
    println!("cargo::rustc-link-arg-bins=-no-pie");
    // The unwinder, in place of libgcc_s, which would be one more library to load.
    println!("cargo::rustc-link-lib=static:+whole-archive,-bundle=gcc_eh");

    // Loading the C library takes a fifth of a quick command. The daemon goes on loading it, since it looks up the names
    // of database servers, which a static C library does badly.
    let out = PathBuf::from(variable("OUT_DIR"));
    if variable("HOST") == variable("TARGET") && gather_static_libraries(&out).is_some() {
        println!("cargo::rustc-link-arg-bin=ccamctl=-L{}", out.display());
        println!("cargo::rustc-link-arg-bin=ccamctl=-static");
    }
}

/// Cargo has no setting that links one program statically. But the linker takes each library from the first folder that
/// has it, so this fills a folder with the static ones. `None` if the system lacks them, as Fedora does by default.
fn gather_static_libraries(folder: &Path) -> Option<()> {
    for (asked_for, archives) in [("c", &["c", "gcc", "gcc_eh"][..]), ("m", &["m"]), ("gcc_s", &["gcc_eh"])] {
        let paths = archives.iter().map(|name| locate(name)).collect::<Option<Vec<_>>>()?;
        let linker_script = format!("GROUP({})", paths.join(" "));
        std::fs::write(folder.join(format!("lib{asked_for}.a")), linker_script).ok()?;
    }
    Some(())
}

/// The archive's path, in quotes.
fn locate(library: &str) -> Option<String> {
    let answer = Command::new("cc").arg(format!("-print-file-name=lib{library}.a")).output().ok()?.stdout;
    let path = String::from_utf8(answer).ok()?;
    path.starts_with('/').then(|| format!("\"{}\"", path.trim()))
}
