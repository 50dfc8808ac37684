//! The value that a literal stands for, as the JSON of a `-- params:` line.

use planwright_model::constant::{Class, Code, Constant};

/// `None` for a constant whose value cannot be told from its text.
pub fn json(code: Code, constant: &Constant) -> Option<String> {
    let text = code.text(constant.core.start);
    match constant.class {
        Class::Null | Class::Boolean => Some(text.to_ascii_lowercase()),
        Class::String => string(text).map(|value| json_string(&value)),
        Class::Number => {
            let number: String = constant.core.clone().map(|at| code.text(at)).collect();
            number.parse::<f64>().is_ok().then(|| json_of_text(number.trim_start_matches('+')))
        }
        Class::Parameter | Class::Other => None,
    }
}

/// A bare number where that keeps every character.
pub fn json_of_text(text: &str) -> String {
    let digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, "0"));
    let is_number = digits(whole) && digits(fraction) && (whole == "0" || !whole.starts_with('0'));
    if is_number { text.to_owned() } else { json_string(text) }
}

pub fn json_string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn string(token: &str) -> Option<String> {
    if let Some(quoted) = token.strip_prefix('\'') {
        return Some(quoted.strip_suffix('\'')?.replace("''", "'"));
    }
    if let Some(tagged) = token.strip_prefix('$') {
        let tag = tagged.find('$')? + 2;
        return token.get(tag..token.len().checked_sub(tag)?).map(str::to_owned);
    }
    unescape(token.get(2..)?.strip_suffix('\'')?.as_bytes())
}

/// The body of an `E'...'` string.
fn unescape(mut rest: &[u8]) -> Option<String> {
    let mut bytes = Vec::with_capacity(rest.len());
    loop {
        rest = match rest {
            [] => return String::from_utf8(bytes).ok().filter(|text| !text.contains('\0')),
            [b'\\', b'0'..=b'7', ..]
            | [b'\\', b'x', b'0'..=b'9' | b'a'..=b'f' | b'A'..=b'F', ..] => {
                let (code, after) = match rest[1] {
                    b'x' => leading_number(&rest[2..], 16, 2),
                    _ => leading_number(&rest[1..], 8, 3),
                };
                bytes.push(u8::try_from(code).ok()?);
                after
            }
            [b'\\', letter @ (b'u' | b'U'), digits @ ..] => {
                let (code, after) = leading_number(digits, 16, if *letter == b'u' { 4 } else { 8 });
                bytes.extend(char::from_u32(code)?.encode_utf8(&mut [0; 4]).bytes());
                after
            }
            [b'\\', escaped, after @ ..] => {
                let known = b"bfnrt".iter().position(|letter| letter == escaped);
                bytes.push(known.map_or(*escaped, |at| b"\x08\x0c\n\r\t"[at]));
                after
            }
            [byte @ b'\'', b'\'', after @ ..] | [byte, after @ ..] => {
                bytes.push(*byte);
                after
            }
        };
    }
}

fn leading_number(bytes: &[u8], radix: u32, max_digits: usize) -> (u32, &[u8]) {
    let digits = bytes.iter().take(max_digits).map_while(|&byte| char::from(byte).to_digit(radix));
    let (number, length) = digits.fold((0, 0), |(sum, n), digit| (sum * radix + digit, n + 1));
    (number, &bytes[length..])
}

#[cfg(test)]
mod tests {
    use planwright_model::pattern::Pattern;

    use super::*;

    #[test]
    fn literals_keep_their_value() {
        for (literal, expected) in [
            ("- 1.50", Some("-1.50")),
            ("+7", Some("7")),
            (".5e-3", Some(r#"".5e-3""#)),
            ("007", Some(r#""007""#)),
            ("0x1F", None),
            ("TRUE", Some("true")),
            (r"'it''s\n'", Some(r#""it's\\n""#)),
            (r"E'\'''\n\\\x41\303\251\u00e9\q'", Some(r#""''\n\\Aééq""#)),
            (r"E'\xff'", None),
            ("$a$'$$'$a$", Some(r#""'$$'""#)),
        ] {
            let pattern = Pattern::of(literal);
            assert_eq!(
                json(pattern.code(), &pattern.constants[0]).as_deref(),
                expected,
                "{literal}"
            );
        }
    }
}
