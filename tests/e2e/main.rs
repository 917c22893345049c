//! End-to-end tests: the real programs, real git and real servers, in temporary folders. One file for each verb or
//! guarantee.

mod support;

mod main_job;
mod protocol_doc;
mod service;
mod socket;
