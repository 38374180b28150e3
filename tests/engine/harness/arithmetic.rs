//! Evaluates the sums in programs' headers, so that the working shown there is the expected value.

/// Takes whole numbers (`1_000`), the given names, `+`, `-`, `*` and brackets.
pub fn evaluate(text: &str, names: &[(&str, u64)]) -> u64 {
    let mut parser = Parser { rest: text, names };
    let value = parser.sum();
    assert!(parser.rest.trim().is_empty(), "cannot evaluate {:?} in {text:?}", parser.rest);
    value
}

struct Parser<'a> {
    rest: &'a str,
    names: &'a [(&'a str, u64)],
}

impl Parser<'_> {
    fn eat(&mut self, symbol: char) -> bool {
        self.rest.trim_start().strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    fn sum(&mut self) -> u64 {
        let mut value = self.product();
        loop {
            if self.eat('+') {
                value += self.product();
            } else if self.eat('-') {
                value -= self.product();
            } else {
                return value;
            }
        }
    }

    fn product(&mut self) -> u64 {
        let mut value = self.factor();
        while self.eat('*') {
            value *= self.factor();
        }
        value
    }

    fn factor(&mut self) -> u64 {
        if self.eat('(') {
            let value = self.sum();
            assert!(self.eat(')'), "expected a closing bracket at {:?}", self.rest);
            return value;
        }
        let text = self.rest.trim_start();
        let (word, rest) = text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()));
        self.rest = rest;
        match self.names.iter().find(|(name, _)| *name == word) {
            Some((_, value)) => *value,
            None => word.replace('_', "").parse().unwrap_or_else(|_| panic!("expected a number at {text:?}")),
        }
    }
}
