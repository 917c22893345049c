//! The build script of the two programs.

fn main() {
    println!("cargo::rerun-if-changed=supervisor/bin/link.rs");
    // Both start all the time: `ccamctl` on each tool call of an agent, `ccamd` as each keeper. Linked to a fixed
    // address they have no relocations to apply, and keepers share the pages that those would dirty.
    if std::env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu"))
        && !std::env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| features.contains("crt-static"))
    {
        println!("cargo::rustc-link-arg-bins=-no-pie");
        // The unwinder, in place of libgcc_s, which would be one more library to load.
        println!("cargo::rustc-link-lib=static:+whole-archive,-bundle=gcc_eh");
    }
}
