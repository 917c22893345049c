//! Everything that is printed. Views turn replies into [`Line`]s, which are safe to show, and [`Ui`] writes them.

pub mod batch;
pub mod checks;
pub mod event;
mod farewell;
#[cfg(test)]
pub mod fixtures;
pub mod history;
pub mod lane;
pub mod message;
pub mod outcome;
mod output;
pub mod preflight;
mod progress;
pub mod proposal;
pub mod records;
pub mod runtime;
pub mod table;
#[cfg(test)]
mod tests;
mod text;
mod ui;
pub mod units;
pub mod work;

pub use progress::Progress;
pub use text::{Line, Tone, is_harmful, quoted};
pub use ui::Ui;
