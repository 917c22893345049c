//! The binary framing: a handshake whose layout never changes, then bincode frames behind a big-endian `u32` length.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Code, Error, Event, Reply};

/// Raised whenever a released message changes shape, since bincode cannot tell.
pub const VERSION: u32 = 6;
pub const MAGIC: [u8; 4] = *b"CCAM";

/// The most that a request may take, as a frame or as a JSON line.
pub const MAX_REQUEST: usize = 1 << 20;
pub const MAX_REPLY: usize = 64 << 20;

/// Sent by each side before anything else: the magic, its version and its pid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hello {
    pub version: u32,
    pub pid: u32,
}

impl Hello {
    pub const LEN: usize = 12;

    pub fn ours() -> Self {
        Self { version: VERSION, pid: std::process::id() }
    }

    pub fn to_bytes(self) -> Vec<u8> {
        [MAGIC, self.version.to_be_bytes(), self.pid.to_be_bytes()].concat()
    }

    pub fn from_bytes(bytes: &[u8; Self::LEN]) -> Result<Self, Error> {
        match bytes.as_chunks::<4>().0 {
            [MAGIC, version, pid] => Ok(Self { version: u32::from_be_bytes(*version), pid: u32::from_be_bytes(*pid) }),
            _ => Err(Error::new(Code::Protocol, "the other side of the socket does not speak the ccam protocol")),
        }
    }
}

/// What the daemon sends: any number of events, and one reply for each request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Frame {
    Event(Event),
    Reply(Result<Reply, Error>),
}

/// The message with its length in front.
pub fn encode(message: &impl Serialize) -> Result<Vec<u8>, Error> {
    let mut frame = vec![0; 4];
    let length = bincode::serde::encode_into_std_write(message, &mut frame, bincode::config::standard())
        .map_err(|cause| Error::new(Code::Protocol, format!("cannot encode the message: {cause}")))?;
    frame[..4].copy_from_slice(&u32::try_from(length).unwrap_or(u32::MAX).to_be_bytes());
    Ok(frame)
}

/// The length that a prefix announces, unless it is more than `limit`.
pub fn length(prefix: [u8; 4], limit: usize) -> Result<usize, Error> {
    let length = u32::from_be_bytes(prefix) as usize;
    if length > limit { Err(too_long(limit)) } else { Ok(length) }
}

pub fn too_long(limit: usize) -> Error {
    Error::new(Code::Protocol, format!("the message is over the limit of {} MiB", limit >> 20))
        .hint("send less text, or a smaller environment")
}

pub fn decode_call(body: &[u8]) -> Result<crate::Call, Error> {
    decode::<_, { 8 * MAX_REQUEST }>(body)
}

pub fn decode_frame(body: &[u8]) -> Result<Frame, Error> {
    decode::<_, { 8 * MAX_REPLY }>(body)
}

/// `LIMIT` bounds what a declared length can make us allocate. It counts eight bytes for an integer that took one.
fn decode<T: DeserializeOwned, const LIMIT: usize>(body: &[u8]) -> Result<T, Error> {
    let malformed = |cause: &dyn std::fmt::Display| Error::new(Code::Protocol, format!("malformed frame: {cause}"));
    match bincode::serde::decode_from_slice(body, bincode::config::standard().with_limit::<LIMIT>()) {
        Ok((message, used)) if used == body.len() => Ok(message),
        Ok(_) => Err(malformed(&"bytes follow the message")),
        Err(cause) => Err(malformed(&cause)),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::{Call, Caller, Request, request};

    fn call() -> Call {
        let request =
            Request::Hook(request::Hook { name: "test".into(), args: vec!["-k".into()], ..Default::default() });
        let env = Some([("PATH".into(), "/bin".into())].into());
        Call { request, caller: Caller { cwd: Some("/app".into()), env, progress: true } }
    }

    #[test]
    fn the_handshake_layout_is_fixed() {
        let hello = Hello { version: 1, pid: 258 };
        assert_eq!(hello.to_bytes(), b"CCAM\0\0\0\x01\0\0\x01\x02");
        assert_eq!(Hello::from_bytes(b"CCAM\0\0\0\x01\0\0\x01\x02"), Ok(hello));
    }

    #[test]
    fn only_the_whole_frame_decodes() {
        let frame = encode(&call()).unwrap();
        let body = &frame[4..];
        assert!(decode_call(body).unwrap() == call());
        assert!((0..body.len()).all(|cut| decode_call(&body[..cut]).is_err()));
        assert!(decode_call(&[body, &[0]].concat()).is_err());
    }

    #[test]
    fn a_small_frame_cannot_ask_for_a_huge_allocation() {
        let add_with_an_endless_title = [0, 1, 253, 255, 255, 255, 255, 255, 255, 255, 127];
        assert_eq!(decode_call(&add_with_an_endless_title).err().unwrap().code, Code::Protocol);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 4000, ..Default::default() })]

        #[test]
        fn a_damaged_frame_is_refused_or_means_something(edits in prop::collection::vec(any::<(usize, u8)>(), 1..6)) {
            let mut body = encode(&call()).unwrap().split_off(4);
            let length = body.len();
            for (place, byte) in edits {
                body[place % length] = byte;
            }
            match decode_call(&body) {
                Ok(call) => prop_assert!(decode_call(&encode(&call).unwrap()[4..]).unwrap() == call),
                Err(error) => prop_assert_eq!(error.code, Code::Protocol),
            }
        }
    }
}
