//! Numbers and times as spreadsheets write them. One that could be read in two ways is refused.

use std::cell::Cell;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use model::Time;

/// Reads the numbers of one file. `1.200` has a decimal point only if none of them has a decimal comma.
#[derive(Default)]
pub(crate) struct Numbers {
    has_semicolons: bool,
    /// Whether a point, and whether a comma, was taken for the decimal mark.
    marks: [Cell<bool>; 2],
    /// Whether one of those might as well have grouped thousands.
    has_doubt: Cell<bool>,
}

impl Numbers {
    pub fn between(separator: u8) -> Self {
        Self { has_semicolons: separator == b';', ..Self::default() }
    }

    pub fn read(&self, text: &str) -> Result<f64, String> {
        let number = number(text, self.has_semicolons)?;
        if let Some((whole, rest)) = text.rsplit_once(['.', ',']).filter(|_| !text.contains(['e', 'E'])) {
            let is_grouping = text.matches(',').count() > 1 && !text.contains('.');
            self.marks[usize::from(text[whole.len()..].starts_with(',') && !is_grouping)].set(true);
            let is_doubtful =
                rest.bytes().filter(u8::is_ascii_digit).count() == 3 && (1.0..1e3).contains(&number.abs());
            self.has_doubt.set(self.has_doubt.get() || is_doubtful);
        }
        if self.has_doubt.get() && self.marks.iter().all(Cell::get) {
            return Err(format!(
                "with `{}` it has both decimal points and decimal commas, so a number such as 1.200 could be two. \
                 Write them all as 1234.5",
                shortened(text)
            ));
        }
        Ok(number)
    }
}

fn number(text: &str, has_semicolons: bool) -> Result<f64, String> {
    let is_grouped = |whole: &str, mark: char| whole.split(mark).skip(1).all(|group| group.len() == 3);
    let plain = || {
        let digits: String =
            text.chars().filter(|letter| !letter.is_whitespace() && !"$'’".contains(*letter)).collect();
        let Some((whole, rest)) = digits.rsplit_once(',') else { return Some(digits) };
        match rest.split_once('.') {
            Some((group, _)) => (group.len() == 3 && is_grouped(whole, ',')).then(|| digits.replace(',', "")),
            None if whole.contains(',') => is_grouped(&digits, ',').then(|| digits.replace(',', "")),
            None if rest.len() == 3
                && !has_semicolons
                && !whole.contains('.')
                && whole.trim_start_matches('-') != "0" =>
            {
                None
            }
            None => is_grouped(whole, '.').then(|| format!("{}.{rest}", whole.replace('.', ""))),
        }
    };
    let parsed = text.parse::<f64>().ok().or_else(|| plain()?.parse().ok()).filter(|number| number.is_finite());
    parsed.ok_or_else(|| format!("`{}` is not a number, or is ambiguous. Write it as 1234.5", shortened(text)))
}

pub(crate) fn time(text: &str) -> Result<Time, String> {
    let civil = || {
        let text = text.trim_end_matches("UTC").trim().replace('/', "-");
        let dotted = |format| DateTime::strptime(format, &text).ok();
        let day = || {
            Date::strptime("%d.%m.%Y", &text).or_else(|_| Date::strptime("%d %b %Y", &text)).ok().map(DateTime::from)
        };
        let civil =
            text.parse::<DateTime>().ok().or_else(|| dotted("%d.%m.%Y %H:%M:%S")).or_else(|| dotted("%d.%m.%Y %H:%M"));
        TimeZone::UTC.to_timestamp(civil.or_else(day).filter(|date_time| date_time.year() > 1970)?).ok()
    };
    let parsed = text.parse::<Timestamp>().ok().or_else(civil).map(Time::from);
    parsed.ok_or_else(|| {
        format!("`{}` is not a time, or is ambiguous. Write it as 2026-11-02T09:00:00Z", shortened(text))
    })
}

fn shortened(text: &str) -> String {
    text.chars().take(40).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_that_could_be_two_is_refused() {
        let sure = [("1.5e-3", 0.0015), ("1,5", 1.5), ("0,125", 0.125), ("1.234,5", 1234.5), ("$1,234.5", 1234.5)];
        sure.into_iter().for_each(|(text, expected)| assert_eq!(number(text, false), Ok(expected), "{text}"));
        assert_eq!(number("1,234", true), Ok(1.234));
        assert!(["1,234", "1,23.4", "NaN", "n/a"].iter().all(|text| number(text, false).is_err()));
    }

    #[test]
    fn a_mark_that_may_group_thousands_must_agree_with_the_rest_of_the_file() {
        let read = |texts: [&str; 2]| {
            let numbers = Numbers::between(b';');
            texts.iter().map(|text| numbers.read(text)).collect::<Result<Vec<_>, _>>().ok()
        };
        for pair in [["1.024,50", "1.200"], ["1.200", "1.024,50"], ["1,024.50", "1,200"], ["1,234,567", "1,200"]] {
            assert_eq!(read(pair), None, "{pair:?}");
        }
        assert_eq!(read(["1.024,50", "1,200"]), Some(vec![1024.5, 1.2]));
        assert_eq!(read(["1,5", "0.125"]), Some(vec![1.5, 0.125]));
    }

    #[test]
    fn a_date_that_could_be_two_is_refused() {
        let sure = [
            "2026-11-02T01:00+01:00",
            "2026-11-02 00:00:00",
            "2026-11-02 00:00:00 UTC",
            "2026/11/02",
            "02.11.2026 00:00",
        ];
        sure.into_iter().for_each(|text| assert_eq!(time(text), Ok(Time(1_793_577_600_000)), "{text}"));
        assert!(["11/02/2026", "02.11.26", "46328"].iter().all(|text| time(text).is_err()));
    }
}
