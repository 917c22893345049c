//! Our side of coding agents: their hooks' payloads, what they are told, and their settings.

pub mod briefing;
pub mod hooks;
mod json_text;
pub mod payload;
mod program;
pub mod project;
mod settings_file;
