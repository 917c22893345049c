//! A Redis value as the ordinary commands that make it, for a user who may not `RESTORE` a dump.

use std::collections::HashMap;

use redis::{Connection, FromRedisValue, Pipeline, RedisResult, Value, cmd};

use super::keyfile::Key;

/// Starts a list of commands. A dump starts with its type, and no type has this number.
const MARK: u8 = 0xff;

type Words = Vec<Vec<u8>>;

/// `None` if the key is gone. Of a stream's groups, it keeps how far each has read.
pub fn save(connection: &mut Connection, name: &[u8], kind: &[u8]) -> RedisResult<Option<Vec<u8>>> {
    let mut read = |command: &str, rest: &[&str]| cmd(command).arg(name).arg(rest).query::<Words>(connection);
    let on_key = |command: &str, rest: Words| [vec![command.into(), name.to_vec()], rest].concat();
    let commands: Vec<Words> = match kind {
        b"none" => return Ok(None),
        b"string" => vec![on_key("SET", read("MGET", &[])?)],
        b"list" => vec![on_key("RPUSH", read("LRANGE", &["0", "-1"])?)],
        b"set" => vec![on_key("SADD", read("SMEMBERS", &[])?)],
        b"hash" => vec![on_key("HSET", read("HGETALL", &[])?)],
        b"zset" => vec![on_key("ZADD", read("ZRANGE", &["0", "-1", "WITHSCORES"])?.into_iter().rev().collect())],
        b"stream" => {
            let mut commands = Vec::new();
            for entry in cmd("XRANGE").arg(name).arg("-").arg("+").query::<Vec<Value>>(connection)? {
                let (id, fields) = <(Vec<u8>, Words)>::from_redis_value(entry)?;
                commands.push(on_key("XADD", [vec![id], fields].concat()));
            }
            for group in cmd("XINFO").arg("GROUPS").arg(name).query::<Vec<HashMap<String, Value>>>(connection)? {
                let field = |key: &str| Vec::<u8>::from_redis_value(group.get(key).cloned().unwrap_or(Value::Nil));
                let (group, position) = (field("name")?, field("last-delivered-id")?);
                commands.push(vec!["XGROUP".into(), "CREATE".into(), name.into(), group, position, "MKSTREAM".into()]);
            }
            commands
        }
        _ => return Err((redis::ErrorKind::Client, "a module's value can be saved only if RESTORE is allowed").into()),
    };
    let encoded = bincode::serde::encode_to_vec(commands, bincode::config::standard());
    Ok(Some([vec![MARK], encoded.map_err(std::io::Error::other)?].concat()))
}

pub fn restore(writes: &mut Pipeline, Key { name, ttl_ms, dump }: Key) {
    let decode = |rest| bincode::serde::decode_from_slice::<Vec<Words>, _>(rest, bincode::config::standard()).ok();
    let Some((commands, _)) = dump.strip_prefix(&[MARK]).and_then(decode) else {
        writes.cmd("RESTORE").arg(name).arg(ttl_ms).arg(dump).arg("REPLACE");
        return;
    };
    writes.cmd("DEL").arg(&name);
    for words in commands {
        let mut command = redis::Cmd::new();
        command.arg(words);
        writes.add_command(command);
    }
    if ttl_ms > 0 {
        writes.cmd("PEXPIRE").arg(name).arg(ttl_ms);
    }
}
