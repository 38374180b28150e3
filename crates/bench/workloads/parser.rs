//! Parser workload: writes irregular JSON, and parses it by recursive descent. Few branches can be predicted.
//! It is also the input of the rustc workload.

use std::collections::BTreeMap;
use std::fmt::Write;

#[derive(Debug)]
enum Value {
    Null,
    Truth(bool),
    Number(f64),
    Text(String),
    List(Vec<Value>),
    Map(BTreeMap<String, Value>),
}

struct Random(u64);

impl Random {
    fn below(&mut self, bound: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) % bound
    }

    fn text(&mut self, out: &mut String) {
        out.push('"');
        for _ in 0..self.below(12) {
            match self.below(16) {
                0 => out.push_str("\\n"),
                1 => out.push_str("\\\""),
                2 => write!(out, "\\u{:04x}", 0xa0 + self.below(0x2000)).unwrap(),
                _ => out.push(char::from(b'a' + self.below(26) as u8)),
            }
        }
        out.push('"');
    }

    fn value(&mut self, depth: u32, out: &mut String) {
        out.push_str(&" \n\t"[..self.below(4) as usize]);
        match self.below(if depth == 0 { 6 } else { 9 }) {
            0 => out.push_str(["null", "true", "false"][self.below(3) as usize]),
            1 | 2 => write!(out, "{}", self.below(200_000) as i64 - 50_000).unwrap(),
            3 => write!(out, "{}.{}e-{}", self.below(100), self.below(1000), self.below(4)).unwrap(),
            4 | 5 => self.text(out),
            kind => {
                let is_map = kind > 6;
                out.push(if is_map { '{' } else { '[' });
                for index in 0..self.below(7) {
                    if index > 0 {
                        out.push(',');
                    }
                    if is_map {
                        self.text(out);
                        out.push(':');
                    }
                    self.value(depth - 1, out);
                }
                out.push(if is_map { '}' } else { ']' });
            }
        }
    }
}

struct Parser<'a>(&'a [u8]);

impl<'a> Parser<'a> {
    fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> Option<&'a str> {
        let length = self.0.iter().take_while(|&&byte| wanted(byte)).count();
        str::from_utf8(self.0.split_off(..length)?).ok()
    }

    fn peek(&mut self) -> Option<u8> {
        self.0 = self.0.trim_ascii_start();
        self.0.first().copied()
    }

    fn accept(&mut self, byte: u8) -> Option<&u8> {
        if self.peek()? == byte { self.0.split_off_first() } else { None }
    }

    fn text(&mut self) -> Option<String> {
        self.accept(b'"')?;
        let mut text = String::new();
        loop {
            text.push(match *self.0.split_off_first()? {
                b'"' => return Some(text),
                b'\\' => match *self.0.split_off_first()? {
                    b'n' => '\n',
                    b'u' => {
                        char::from_u32(u32::from_str_radix(str::from_utf8(self.0.split_off(..4)?).ok()?, 16).ok()?)?
                    }
                    other => other.into(),
                },
                other => other.into(),
            });
        }
    }

    fn items<T, C: Default + Extend<T>>(&mut self, end: u8, item: fn(&mut Self) -> Option<T>) -> Option<C> {
        self.0.split_off_first();
        let mut items = C::default();
        while self.accept(end).is_none() {
            items.extend([item(self)?]);
            self.accept(b',');
        }
        Some(items)
    }

    fn member(&mut self) -> Option<(String, Value)> {
        let key = self.text()?;
        self.accept(b':')?;
        Some((key, self.value()?))
    }

    fn value(&mut self) -> Option<Value> {
        Some(match self.peek()? {
            b'"' => Value::Text(self.text()?),
            b'[' => Value::List(self.items(b']', Self::value)?),
            b'{' => Value::Map(self.items(b'}', Self::member)?),
            b'-' | b'0'..=b'9' => {
                Value::Number(self.take_while(|byte| matches!(byte, b'0'..=b'9' | b'-' | b'.' | b'e'))?.parse().ok()?)
            }
            _ => match self.take_while(|byte| byte.is_ascii_lowercase())? {
                "null" => Value::Null,
                word => Value::Truth(word.parse().ok()?),
            },
        })
    }
}

fn weigh(value: &Value) -> f64 {
    match value {
        Value::Null => 0.0,
        Value::Truth(truth) => f64::from(*truth),
        Value::Number(number) => *number,
        Value::Text(text) => text.len() as f64,
        Value::List(items) => items.iter().map(weigh).sum(),
        Value::Map(members) => members.values().map(weigh).sum(),
    }
}

fn main() {
    let (mut random, mut lines) = (Random(1), String::new());
    for _ in 0..40_000 {
        random.value(5, &mut lines);
        lines.push('\n');
    }
    let mut total = 0.0;
    for _ in 0..20 {
        let mut parser = Parser(lines.as_bytes());
        while parser.peek().is_some() {
            total += weigh(&parser.value().expect("the text is valid"));
        }
    }
    println!("{} {total:.0} {:?}", lines.len(), Parser(lines.as_bytes()).value());
}
