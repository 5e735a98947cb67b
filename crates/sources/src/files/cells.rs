//! Numbers and times as spreadsheets write them. One that could be read in two ways is refused.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use model::Time;

pub(super) fn number(text: &str, has_semicolons: bool) -> Result<f64, String> {
    let is_grouped = |whole: &str, mark: char| whole.split(mark).skip(1).all(|group| group.len() == 3);
    let plain = || {
        let digits: String = text.chars().filter(|own| !own.is_whitespace() && !"$'’".contains(*own)).collect();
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
    let parsed = text.parse::<f64>().ok().or_else(|| plain()?.parse().ok()).filter(|own| own.is_finite());
    parsed.ok_or_else(|| format!("`{}` is no number, or could be two. Write it as 1234.5", shortened(text)))
}

pub(super) fn time(text: &str) -> Result<Time, String> {
    let civil = || {
        let text = text.trim_end_matches("UTC").trim().replace('/', "-");
        let dotted = |format| DateTime::strptime(format, &text).ok();
        let day = || {
            Date::strptime("%d.%m.%Y", &text).or_else(|_| Date::strptime("%d %b %Y", &text)).ok().map(DateTime::from)
        };
        let civil =
            text.parse::<DateTime>().ok().or_else(|| dotted("%d.%m.%Y %H:%M:%S")).or_else(|| dotted("%d.%m.%Y %H:%M"));
        TimeZone::UTC.to_timestamp(civil.or_else(day).filter(|own| own.year() > 1970)?).ok()
    };
    let parsed = text.parse::<Timestamp>().ok().or_else(civil).map(Time::from);
    parsed.ok_or_else(|| format!("`{}` is no time, or could be two. Write it as 2026-11-02T09:00:00Z", shortened(text)))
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
