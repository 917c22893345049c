//! Warnings and notes, which come with a success and with a failure alike.

use serde::{Deserialize, Serialize};

/// Something that the person should know beside the verb's result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub warning: bool,
    pub message: String,
}
