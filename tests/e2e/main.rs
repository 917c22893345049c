//! End-to-end tests: the real programs, real git and real servers, in temporary folders. One file for each verb or
//! guarantee.

mod support;

mod gc;
mod guard;
mod main_job;
mod preflight;
mod protocol_doc;
mod remove;
mod reset;
mod service;
mod socket;
mod submodule_work;
mod undo;
