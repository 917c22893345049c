//! End-to-end tests: the real programs, real git and real servers, in temporary folders. One file for each verb or
//! guarantee.

mod support;

mod add;
mod add_sources;
mod adopt;
mod cli;
mod daemon;
mod down;
mod env;
mod events;
mod gc;
mod guard;
mod hardship;
mod hook;
mod kills;
mod list;
mod list_git;
mod logs;
mod main_job;
mod ports;
mod postgres;
mod preflight;
mod profile;
mod protocol_doc;
mod redis;
mod remove;
mod reset;
mod round_trip;
mod run;
mod runtime;
mod scale;
mod service;
mod set;
mod setup;
#[cfg(target_os = "linux")]
mod soak;
mod socket;
mod spares;
mod submodule_work;
mod trees;
mod undo;
mod up;
