//! An agent's JSON settings, written back in one step and in the style in which they were found.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use ccam_protocol::{Code, Error};
use serde::Serialize;
use serde_json::ser::PrettyFormatter;
use serde_json::{Map, Serializer, Value};

use crate::Result;

const BOM: char = '\u{feff}';
/// More than any system follows, so a loop of links has failed the read already.
const MAX_LINKS: usize = 64;

pub struct SettingsFile {
    path: PathBuf,
    text: String,
    pub settings: Map<String, Value>,
}

impl SettingsFile {
    /// A file that is missing or blank holds no settings.
    pub fn read(path: &Path) -> Result<Self> {
        let text = match fs::read_to_string(path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => String::new(),
            read => read.map_err(|cause| failed("read", path, &cause))?,
        };
        let settings = match text.trim_start_matches(BOM) {
            blank if blank.trim().is_empty() => Map::new(),
            json => {
                serde_json::from_str(json).map_err(|cause| refused(path, &format!("is not a JSON object: {cause}")))?
            }
        };
        Ok(Self { path: path.into(), text, settings })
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
        file.write_all(self.render()?.as_bytes())?;
        if let Ok(found) = target.metadata() {
            file.as_file().set_permissions(found.permissions())?;
        }
        file.as_file().sync_all()?;
        Ok(file.persist(&target).map(drop)?)
    }

    fn render(&self) -> io::Result<String> {
        let mut indents = self.text.lines().map(|line| &line[..line.len() - line.trim_start().len()]);
        let indent = indents.find(|indent| !indent.is_empty()).unwrap_or("  ");
        let mut json = Vec::new();
        let style = PrettyFormatter::with_indent(indent.as_bytes());
        self.settings.serialize(&mut Serializer::with_formatter(&mut json, style))?;
        let bom = if self.text.starts_with(BOM) { BOM.to_string() } else { String::new() };
        let end = if self.text.ends_with('}') { "" } else { "\n" };
        let text = format!("{bom}{}{end}", String::from_utf8_lossy(&json));
        Ok(if self.text.contains("\r\n") { text.replace('\n', "\r\n") } else { text })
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
