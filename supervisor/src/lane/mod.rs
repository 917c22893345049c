//! Making a lane ready to work in: its worktree, its addresses, its set-up and its hooks.

pub mod addresses;
pub mod allocate;
pub mod branch_choice;
pub mod checkout_hook;
pub mod evidence;
pub mod hooks;
pub mod install;
pub mod last_error;
pub mod log_tail;
pub mod provision;
pub mod row;
pub mod select;
pub mod setup;
pub mod stacking;
pub mod take;
pub mod teardown;
pub mod template;
