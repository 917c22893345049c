//! The daemon's own log. It is its stderr, so that panics go there too.

use std::fs::{self, File};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use tracing::Level;

use crate::failure::{Context, Result};
use crate::process::LOG_CAP;

/// Without a `file`, stderr stays where it is.
pub fn start(file: Option<PathBuf>, is_verbose: bool) -> Result<()> {
    file.as_deref().map(redirect_stderr).transpose()?;
    let file = Mutex::new(file);
    let writer = move || {
        if let Some(path) = &*file.lock() {
            rotate_if_full(path);
        }
        std::io::stderr()
    };
    let level = if is_verbose { Level::DEBUG } else { Level::INFO };
    tracing_subscriber::fmt().with_writer(writer).with_max_level(level).log_internal_errors(false).init();
    Ok(())
}

/// It measures the open file, which would go on growing unseen if someone deleted its name.
fn rotate_if_full(path: &Path) {
    if nix::sys::stat::fstat(std::io::stderr()).is_ok_and(|log| log.st_size.cast_unsigned() >= LOG_CAP) {
        let _ = fs::rename(path, path.with_added_extension("1"));
        let _ = redirect_stderr(path);
    }
}

fn redirect_stderr(path: &Path) -> Result<()> {
    let log = File::options().create(true).append(true).mode(0o600).open(path).at("open", path)?;
    nix::unistd::dup2_stderr(log).at("write to", path)
}
