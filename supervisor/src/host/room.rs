//! A little room that is kept back, since on a full disk even dropping a record takes a write to the store.

use std::path::PathBuf;

use ccam_protocol::Root;

use super::Host;
use crate::files;

const BYTES: u64 = 256 << 10;

fn file(root: &Root) -> PathBuf {
    root.state_dir().join("reserve")
}

pub fn release_room_if_full(root: &Root) {
    if files::free_bytes(root.path()).is_ok_and(|free| free < BYTES) {
        let _ = files::remove_file(&file(root));
    }
}

impl Host {
    pub fn reserve_room(&self) {
        if !file(&self.root).exists() && files::free_bytes(self.root.path()).is_ok_and(|free| free > 4 * BYTES) {
            // Random, so that a disk that compresses cannot save the room.
            let filler: Vec<u8> = (0..BYTES / 8).flat_map(|_| fastrand::u64(..).to_le_bytes()).collect();
            let _ = files::write_private(&file(&self.root), &filler);
        }
    }
}
