//! The one finder of addresses: values that name a path, a port or a database of the user's.
//!
//! It goes by the value, whatever its key is called, and reads no file and asks no server. Finding and moving are one
//! pass, so nothing can be found that is not moved.

pub mod blocked;
mod group;
mod in_text;
mod mention;
mod places;
pub mod sqlite;
#[cfg(test)]
mod tests;
mod url;
mod words;

pub use words::{Setting, engine_called, has_word, words};

pub use group::{goes_with_a_host, has_a_host};
pub use mention::{Decide, Mention};
pub use places::{Places, is_for_a_browser};
pub use url::{ServerUrl, Target};

/// The settings with each address moved, in their order, followed by any keys that a group needs and lacks.
///
/// `inherited` holds the settings that these are laid over, from which a group takes the keys that it leaves out.
pub fn rewrite(settings: &[Setting], inherited: &[Setting], places: &Places, decide: Decide) -> Vec<Setting> {
    let mut decide = |mention: &Mention| match places.database_of_the_stack(&mention.address) {
        Some(address) => address.into(),
        None => decide(mention),
    };
    let mut moved: Vec<Setting> =
        settings.iter().map(|(key, value)| (key.clone(), in_text::rewrite(key, value, &mut decide))).collect();
    group::rewrite(settings, inherited, places, &mut decide, &mut moved);
    for (key, value) in moved.iter_mut().filter(|(key, _)| !places.shared.contains(key)) {
        *value = places.with_own_sqlite_file(key, places.moved(key, value, settings));
    }
    moved
}

pub fn mentions(settings: &[Setting], inherited: &[Setting], places: &Places) -> Vec<Mention> {
    let mut found = Vec::new();
    rewrite(settings, inherited, places, &mut |mention| {
        found.push(mention.clone());
        mention.address.clone().into()
    });
    found
}
