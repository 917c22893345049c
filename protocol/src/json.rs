//! The JSON face of the protocol, shared by `ccamctl --json` and by JSON lines on the socket.
//!
//! Enum tags move into an `op` or `event` key, and a lane's fields and a verb's counts move up beside the rest.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use strum::VariantNames;

use crate::{Advice, Call, Caller, Code, Error, Event, Force, Reply, Request};

/// Where one of these holds an object, its fields take its place.
const INLINED: [&str; 5] = ["lane", "counts", "git", "progress", "holdings"];
/// A value of two bytes takes many times that in memory, so the limit on a request's length is not enough.
const MAX_VALUES: usize = 10_000;

pub fn reply(result: &Result<Reply, Error>) -> Value {
    match result {
        Ok(Reply::Env { variables, .. }) => success(json!(variables)),
        Ok(reply) => success(flat(untag(reply).1)),
        Err(error) => failure(error),
    }
}

pub fn success(data: Value) -> Value {
    json!({ "ok": true, "data": data })
}

pub fn failure(error: &Error) -> Value {
    let Error { code, message, hint, details, notices } = error;
    let details = details.as_ref().map(|details| flat(untag(details).1));
    let steps = Vec::from_iter(hint.iter().flat_map(Advice::steps));
    let hint = hint.as_ref().map(Advice::to_string);
    let mut error = json!({ "code": code, "message": message, "hint": hint, "details": details });
    if !steps.is_empty() {
        error["steps"] = json!(steps);
    }
    if !notices.is_empty() {
        error["notices"] = json!(notices);
    }
    json!({ "ok": false, "error": error })
}

pub fn event(event: &Event) -> Value {
    let (name, fields) = untag(event);
    let mut object = Map::from_iter([("event".into(), name.into())]);
    object.extend(fields.as_object().cloned().unwrap_or_default());
    object.into()
}

fn untag(variant: &impl Serialize) -> (String, Value) {
    match serde_json::to_value(variant) {
        Ok(Value::Object(object)) => object.into_iter().next().unwrap_or_default(),
        _ => Default::default(),
    }
}

fn flat(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(flat).collect(),
        Value::Object(object) => {
            let mut fields = Map::new();
            for (key, value) in object {
                match value {
                    Value::Object(inner) if INLINED.contains(&key.as_str()) => fields.extend(inner),
                    Value::Null
                        if ["git", "progress", "git_error", "stages", "holdings", "stack_error", "problem"]
                            .contains(&key.as_str()) => {}
                    value => drop(fields.insert(key, flat(value))),
                }
            }
            fields.into()
        }
        scalar => scalar,
    }
}

/// Reads one line: an object with `op`, the request's own fields, and optionally `cwd`, `env` and `progress`.
pub fn call(line: &[u8]) -> Result<Call, Error> {
    if count_separators(line) > MAX_VALUES {
        return Err(Error::new(Code::Protocol, format!("the request has more than {MAX_VALUES} values"))
            .hint("send fewer arguments or variables"));
    }
    let mut fields: Map<String, Value> = serde_json::from_slice(line).map_err(|cause| {
        Error::new(Code::Protocol, format!("the line is not a JSON object: {cause}"))
            .hint(r#"send one object a line, such as {"op":"list"}"#)
    })?;
    let op =
        take::<String>(&mut fields, "op")?.filter(|op| Request::VARIANTS.contains(&op.as_str())).ok_or_else(|| {
            Error::new(Code::Usage, "the request has no known `op`")
                .hint(format!("use one of: {}", Request::VARIANTS.join(", ")))
        })?;
    let env = take::<BTreeMap<String, String>>(&mut fields, "env")?;
    let caller = Caller {
        cwd: take::<PathBuf>(&mut fields, "cwd")?,
        env: env.map(|env| env.into_iter().map(|(name, value)| (name.into(), value.into())).collect()),
        progress: take(&mut fields, "progress")?.unwrap_or_default(),
    };
    // A lane's id may be given as a number.
    for (_, value) in fields.iter_mut().filter(|(key, _)| ["lane", "lanes"].contains(&key.as_str())) {
        let names = if let Value::Array(names) = value { names } else { std::slice::from_mut(value) };
        names.iter_mut().filter(|name| name.is_number()).for_each(|id| *id = id.to_string().into());
    }
    if let Some(force @ Value::Bool(_)) = fields.get_mut("force") {
        *force = json!(if *force == true { Force::all() } else { Force::default() });
    }
    let request = serde_json::from_value(json!({ &op: fields }))
        .map_err(|cause| Error::new(Code::Usage, format!("bad `{op}` request: {cause}")))?;
    Ok(Call { request, caller })
}

/// The commas and opening brackets outside strings, which is about the number of values.
fn count_separators(line: &[u8]) -> usize {
    let (mut count, mut in_string, mut bytes) = (0, false, line.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => in_string = !in_string,
            b',' | b'[' | b'{' if !in_string => count += 1,
            _ => {}
        }
    }
    count
}

fn take<T: DeserializeOwned>(fields: &mut Map<String, Value>, key: &str) -> Result<Option<T>, Error> {
    serde_json::from_value(fields.remove(key).unwrap_or_default())
        .map_err(|cause| Error::new(Code::Usage, format!("bad `{key}`: {cause}")))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::{LaneId, request};

    #[test]
    fn a_request_is_read_as_a_script_would_write_it() {
        let call = call(br#"{"op":"remove","lane":3,"confirm":true,"force":true,"env":{"A":"b"}}"#).unwrap();
        let remove =
            request::Remove { lane: Some("3".into()), confirm: true, force: Force::all(), ..Default::default() };
        assert_eq!(call.request, Request::Remove(remove));
        assert_eq!(call.caller.env, Some([("A".into(), "b".into())].into()));
    }

    #[test]
    fn a_misspelt_field_is_refused_by_name() {
        let error = call(br#"{"op":"remove","lan":"3"}"#).err().unwrap();
        assert!(error.code == Code::Usage && error.message.contains("`lan`"), "{error}");
    }

    #[test]
    fn an_event_carries_its_name() {
        assert_eq!(event(&Event::LaneRemoved { lane: LaneId(3) }), json!({ "event": "lane_removed", "lane": 3 }));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

        #[test]
        fn any_line_is_a_call_or_a_clear_refusal(
            line in r#"\{"op":"(up|logs|remove|hook|x)"(,"(lane|tail|force|env|cwd|args)":(-?[0-9]{1,22}|true|null|\[\]|\{\}|"\PC{0,4}")){0,3}\}?"#
        ) {
            if let Err(error) = call(line.as_bytes()) {
                prop_assert!(matches!(error.code, Code::Usage | Code::Protocol), "{error}");
            }
        }
    }
}
