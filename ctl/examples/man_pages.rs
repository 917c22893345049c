//! Writes a man page for each command into the folder that is given.

fn main() -> std::io::Result<()> {
    clap_mangen::generate_to(ccam_ctl::grammar(), std::env::args_os().nth(1).unwrap_or_else(|| ".".into()))
}
