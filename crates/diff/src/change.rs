//! One figure, before and after.

use abacist_launch::grouped;
use serde::ser::{Serialize, SerializeStruct, Serializer};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Change(pub [u64; 2]);

impl Change {
    /// A recording's figures are below 2^63.
    pub fn amount(self) -> i64 {
        self.0[1] as i64 - self.0[0] as i64
    }

    /// Of the old figure, unless that is 0.
    pub fn percent(self) -> Option<f64> {
        (self.0[0] != 0).then(|| 100.0 * self.amount() as f64 / self.0[0] as f64)
    }

    /// Such as `+1,200`.
    pub fn amount_text(self) -> String {
        let sign = ["-", "", "+"][(self.amount().signum() + 1) as usize];
        format!("{sign}{}", grouped(self.amount().unsigned_abs()))
    }

    /// Such as `+2.00%`. Empty if nothing changed.
    pub fn percent_text(self) -> String {
        match self.percent() {
            _ if self.amount() == 0 => String::new(),
            None => "new".into(),
            Some(_) if self.0[1] == 0 => "gone".into(),
            Some(percent @ 1000.0..) => format!("×{:.0}", percent / 100.0 + 1.0),
            Some(percent) => format!("{percent:+.2}%"),
        }
    }

    /// Such as `+1,200 (+2.00%)`.
    pub fn text(self) -> String {
        if self.amount() == 0 { "0".into() } else { format!("{} ({})", self.amount_text(), self.percent_text()) }
    }

    /// Such as `60,000 → 61,200`.
    pub fn ends_text(self) -> String {
        self.0.map(grouped).join(" → ")
    }
}

impl Serialize for Change {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Change", 4)?;
        fields.serialize_field("old", &self.0[0])?;
        fields.serialize_field("new", &self.0[1])?;
        fields.serialize_field("change", &self.amount())?;
        fields.serialize_field("percent", &self.percent())?;
        fields.end()
    }
}
