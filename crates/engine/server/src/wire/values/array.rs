//! PostgreSQL's arrays of one dimension.

use bytes::{Buf, BufMut};

/// Each item's bytes. `None` is NULL.
pub type Items = Vec<Option<Vec<u8>>>;

/// An item takes far more memory than the two bytes that it can be sent as.
pub const MAX_ITEMS: usize = 250_000;

pub fn write_text(items: &Items, out: &mut Vec<u8>) {
    out.push(b'{');
    for (at, item) in items.iter().enumerate() {
        out.extend((at > 0).then_some(b','));
        let is_special = |byte: &u8| b"{},\"\\\x0b".contains(byte) || byte.is_ascii_whitespace();
        match item {
            None => out.extend(b"NULL"),
            Some(text) if text.is_empty() || is_null(text) || text.iter().any(is_special) => {
                out.push(b'"');
                for &byte in text {
                    out.extend(b"\"\\".contains(&byte).then_some(b'\\').into_iter().chain([byte]));
                }
                out.push(b'"');
            }
            Some(text) => out.extend(text),
        }
    }
    out.push(b'}');
}

pub fn write_binary(items: &Items, item_oid: u32, out: &mut Vec<u8>) {
    out.put_i32((!items.is_empty()).into());
    out.put_i32(items.contains(&None).into());
    out.put_u32(item_oid);
    if !items.is_empty() {
        out.put_i32(items.len() as i32);
        out.put_i32(1);
    }
    for item in items {
        out.put_i32(item.as_ref().map_or(-1, |bytes| bytes.len() as i32));
        out.extend(item.iter().flatten());
    }
}

/// It stops once it has more than `MAX_ITEMS`.
pub fn read_text(text: &[u8]) -> Option<Items> {
    let mut rest = text.trim_ascii().strip_prefix(b"{")?.strip_suffix(b"}")?.trim_ascii();
    let mut items = Vec::new();
    while !rest.is_empty() && items.len() <= MAX_ITEMS {
        if !items.is_empty() {
            rest = rest.strip_prefix(b",")?.trim_ascii_start();
        }
        items.push(match rest.strip_prefix(b"\"") {
            Some(quoted) => {
                rest = quoted;
                Some(read_quoted(&mut rest)?)
            }
            None => {
                let end = rest.iter().position(|&byte| byte == b',').unwrap_or(rest.len());
                let bare = rest.split_off(..end)?.trim_ascii();
                if bare.is_empty() || bare.iter().any(|byte| b"{}\"\\".contains(byte)) {
                    return None;
                }
                (!is_null(bare)).then(|| bare.to_vec())
            }
        });
        rest = rest.trim_ascii_start();
    }
    Some(items)
}

fn read_quoted(rest: &mut &[u8]) -> Option<Vec<u8>> {
    let mut item = Vec::new();
    loop {
        match *rest.split_off_first()? {
            b'"' => return Some(item),
            b'\\' => item.push(*rest.split_off_first()?),
            byte => item.push(byte),
        }
    }
}

/// With the OID of its items. One that does not begin at 1 is refused, since a list does.
pub fn read_binary(mut bytes: &[u8]) -> Option<(u32, Items)> {
    let mut header = bytes.split_off(..12)?;
    let (dimensions, _has_nulls, item_oid) = (header.get_i32(), header.get_i32(), header.get_u32());
    let count = match dimensions {
        0 => 0,
        1 => bytes.try_get_u32().ok().filter(|_| bytes.try_get_i32() == Ok(1))?,
        _ => return None,
    };
    let mut items = Vec::new();
    for _ in 0..count {
        items.push(match usize::try_from(bytes.try_get_i32().ok()?) {
            Ok(length) => Some(bytes.split_off(..length)?.to_vec()),
            Err(_) => None,
        });
    }
    bytes.is_empty().then_some((item_oid, items))
}

fn is_null(text: &[u8]) -> bool {
    text.eq_ignore_ascii_case(b"null")
}
