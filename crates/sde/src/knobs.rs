//! Parses SDE's command line.

use crate::error::{Error, Result};
use crate::table::{self, Knob, Takes};
use abacist_x86::cpu::{MODELS, Model};
use std::ffi::{OsStr, OsString};
use std::str::FromStr;

/// Chips that SDE can only emulate, or that run no 64-bit program.
const OTHER_CHIPS: [&str; 3] = ["future", "p4", "quark"];

pub enum Parsed {
    Run(Knobs),
    Help,
    Version,
}

#[derive(Default)]
pub struct Knobs {
    /// In order.
    given: Vec<(&'static str, OsString)>,
    pub chip: Option<&'static Model>,
    pub command: Vec<OsString>,
}

/// `arguments` come after the command's name.
pub fn parse(arguments: impl IntoIterator<Item = OsString>) -> Result<Parsed> {
    let (mut words, mut knobs) = (arguments.into_iter().peekable(), Knobs::default());
    while let Some(word) = words.next().filter(|word| word != "--") {
        let word = word.to_string_lossy().into_owned();
        let name = word.strip_prefix('-').ok_or(Error::NoProgram)?.replace('-', "_");
        let mut setting = || words.next_if(|next| next == "0" || next == "1").unwrap_or("1".into());
        if let Some(chip) = MODELS.iter().find(|model| model.sde.as_ref().is_some_and(|sde| sde.knob == name)) {
            knobs.chip = if setting() == "1" { Some(chip) } else { knobs.chip };
            continue;
        }
        let Some(&Knob { names: &[knob, ..], takes, .. }) = table::knobs().find(|knob| knob.names.contains(&&*name))
        else {
            return match name.trim_start_matches('_') {
                "h" | "help" | "long_help" | "thelp" | "phelp" => Ok(Parsed::Help),
                "version" => Ok(Parsed::Version),
                chip if OTHER_CHIPS.contains(&chip) => Err(Error::Emulation(word)),
                _ => Err(Error::Unsupported(word)),
            };
        };
        match takes {
            Takes::Switch => knobs.given.push((knob, setting())),
            Takes::Only(wanted) => match setting() {
                value if value == wanted => {}
                value => return Err(bad_value(knob, &value, wanted)),
            },
            Takes::Value(wanted) => {
                let value = words.next_if(|next| next != "--").ok_or(Error::NoValue { knob, wanted })?;
                knobs.given.push((knob, value));
            }
        }
    }
    knobs.command = words.collect();
    if knobs.command.is_empty() { Err(Error::NoProgram) } else { Ok(Parsed::Run(knobs)) }
}

pub fn bad_value(knob: &'static str, value: &OsStr, wanted: &'static str) -> Error {
    Error::BadValue { knob, value: value.to_string_lossy().into(), wanted }
}

/// Each of these takes the first name of a knob in the table.
impl Knobs {
    pub fn all(&self, name: &'static str) -> impl Iterator<Item = &OsStr> {
        self.given.iter().filter(move |(knob, _)| *knob == name).map(|(_, value)| value.as_os_str())
    }

    pub fn is_given(&self, name: &'static str) -> bool {
        self.all(name).next().is_some()
    }

    /// The last that was given, or the default.
    pub fn value(&self, name: &'static str) -> &OsStr {
        let knob = table::knobs().find(|knob| knob.names[0] == name).expect("the knob is in the table");
        self.all(name).last().unwrap_or(knob.default.as_ref())
    }

    pub fn is_on(&self, name: &'static str) -> bool {
        self.value(name) == "1"
    }

    pub fn number<T: FromStr>(&self, name: &'static str) -> Result<T> {
        let value = self.value(name);
        value.to_str().and_then(|text| text.parse().ok()).ok_or_else(|| bad_value(name, value, "a number"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(line: &str) -> std::result::Result<Knobs, String> {
        match parse(line.split(' ').map(Into::into)) {
            Ok(Parsed::Run(knobs)) => Ok(knobs),
            Ok(_) => Err("help".into()),
            Err(error) => Err(error.to_string()),
        }
    }

    #[test]
    fn switches_take_an_optional_setting_and_either_separator() {
        let knobs = parsed("-hsw -d -iform 1 -i -chip-check_die 0 -top_blocks -1 -- prog -mix --").unwrap();
        assert_eq!(["iform", "i", "chip_check_die", "mix"].map(|name| knobs.is_on(name)), [true, true, false, false]);
        assert_eq!((knobs.number("top_blocks").unwrap(), knobs.chip.unwrap().name), (-1i64, "haswell"));
        assert_eq!(knobs.command, ["prog", "-mix", "--"]);
    }

    #[test]
    fn what_is_not_honoured_is_refused_by_name() {
        for knob in ["-mix-loops", "-future", "-s", "-attach-pid", "-omix", "-chip_check_zcnt"] {
            let message = parsed(&format!("-mix {knob} -- prog")).err().unwrap();
            assert!(message.contains(&format!("knob {knob} ")), "{message}");
        }
    }

    #[test]
    fn any_command_line_is_parsed_or_refused() {
        let mut words: Vec<String> = table::knobs().map(|knob| format!("-{}", knob.names[0])).collect();
        words.extend(
            ["--", "-", "", "0", "1", "-snb", "111:repeat", "start:ssc:é,", "stop:ssc:1:bcast"].map(Into::into),
        );
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let line: Vec<&str> = (0..random.usize(..6)).map(|_| words[random.usize(..words.len())].as_str()).collect();
            match parsed(&format!("{} -- prog", line.join(" "))) {
                Ok(knobs) => {
                    assert_eq!(knobs.command.last().unwrap(), "prog");
                    let _ = crate::region::rules(&knobs);
                }
                Err(message) => assert!(message.contains("\nhelp: "), "{message}"),
            }
        }
    }
}
