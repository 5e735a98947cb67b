use std::io;

use super::plain;

/// Rows for a spreadsheet.
pub struct Sheet {
    pub(crate) header: Vec<String>,
    pub(crate) rows: Vec<Vec<Field>>,
}

/// One cell, as it is written.
#[derive(Clone, Default)]
pub(crate) struct Field(String);

impl Sheet {
    /// A sheet whose rows name their fields, and all have the same ones. `blank` gives the header when there are none.
    pub(crate) fn of<N: ToString>(blank: &[&str], rows: impl IntoIterator<Item = Vec<(N, Field)>>) -> Self {
        let mut rows = rows.into_iter().peekable();
        let header = match rows.peek() {
            Some(first) => first.iter().map(|(name, _)| name.to_string()).collect(),
            None => blank.iter().map(ToString::to_string).collect(),
        };
        Self { header, rows: rows.map(|row| row.into_iter().map(|(_, field)| field).collect()).collect() }
    }

    pub(crate) fn write(self) -> io::Result<String> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        let header = self.header.iter().map(|title| Field::from(title.as_str())).collect();
        for row in [header].into_iter().chain(self.rows) {
            writer.write_record(row.into_iter().map(|field| field.0))?;
        }
        String::from_utf8(writer.into_inner().map_err(|error| error.into_error())?).map_err(io::Error::other)
    }
}

/// A spreadsheet runs text that starts like a formula, unless an apostrophe comes first.
impl From<&str> for Field {
    fn from(text: &str) -> Self {
        let text = plain(text);
        Self(if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text })
    }
}

impl From<&String> for Field {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

impl From<f64> for Field {
    fn from(number: f64) -> Self {
        Self(number.to_string())
    }
}

impl From<bool> for Field {
    fn from(flag: bool) -> Self {
        Self(flag.to_string())
    }
}

impl<T: Into<Field>> From<Option<T>> for Field {
    fn from(value: Option<T>) -> Self {
        value.map(Into::into).unwrap_or_default()
    }
}
