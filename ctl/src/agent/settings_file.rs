//! An agent's JSON settings, written back in one step and with all that is not ours as it was found.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use ccam_protocol::{Code, Error};
use serde_json::{Map, Value};

use super::json_text::JsonText;
use crate::result::Result;

const BOM: char = '\u{feff}';
/// More than any system follows, so a loop of links has failed the read already.
const MAX_LINKS: usize = 64;

pub struct SettingsFile {
    path: PathBuf,
    pub text: JsonText,
}

impl SettingsFile {
    /// A file that is missing or blank holds no settings.
    pub fn read(path: &Path) -> Result<Self> {
        let text = match fs::read_to_string(path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => String::new(),
            read => read.map_err(|cause| failed("read", path, &cause))?,
        };
        let text = if text.trim_start_matches(BOM).trim().is_empty() { "{}\n".into() } else { text };
        let file = Self { path: path.into(), text: JsonText(text) };
        file.settings().map(|_| file)
    }

    /// As the text stands now.
    pub fn settings(&self) -> Result<Value> {
        serde_json::from_str::<Map<_, _>>(self.text.0.trim_start_matches(BOM))
            .map(Value::Object)
            .map_err(|cause| refused(&self.path, &format!("is not a JSON object: {cause}")))
    }

    pub fn write(&self) -> Result {
        self.replace().map_err(|cause| failed("write", &self.path, &cause))
    }

    fn replace(&self) -> io::Result<()> {
        // A link stays, and the file behind it changes.
        let follow = |path: &PathBuf| Some(path.parent()?.join(path.read_link().ok()?));
        let target = std::iter::successors(Some(self.path.clone()), follow).take(MAX_LINKS).last().unwrap_or_default();
        let folder = target.parent().unwrap_or(&target);
        fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(self.text.0.as_bytes())?;
        if let Ok(found) = target.metadata() {
            file.as_file().set_permissions(found.permissions())?;
        }
        file.as_file().sync_all()?;
        Ok(file.persist(&target).map(drop)?)
    }
}

pub fn refused(path: &Path, problem: &str) -> Error {
    Error::new(Code::Config, format!("{} {problem}", path.display()))
        .hint("the file was not changed; correct it, and try again")
}

fn failed(verb: &str, path: &Path, cause: &io::Error) -> Error {
    Error::new(Code::Io, format!("cannot {verb} {}: {cause}", path.display()))
        .hint("nothing was changed; check that it is a UTF-8 file in a folder that you can write to")
}
