//! A place at which settings name a database, and what it is to name instead.

use ccam_state::Address;

use super::url::{ServerUrl, Target};

/// One place at which the settings name a database.
#[derive(Clone)]
pub struct Mention {
    /// The key that names it, then the others of its group.
    pub keys: Vec<String>,
    /// If we blocked the value earlier, this is what it named before.
    pub address: Address,
    /// How to connect to it. A URL that does not parse has none.
    pub login: Option<ServerUrl>,
}

pub type Decide<'a> = &'a mut dyn FnMut(&Mention) -> Target;
