//! Where things lie in a store.

use jiff::civil::Date;
use jiff::tz::TimeZone;
use model::{Millis, Name, Span, Time};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

/// The file that says that a folder is a store, and of which format.
pub const MARKER: &str = "gpuspend-store.json";
/// The folder of the history.
pub const DAYS: &str = "days";
/// The folder of closed statements.
pub const STATEMENTS: &str = "statements";

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// The file of one cluster and day.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct DayFile {
    /// The cluster.
    pub cluster: Name,
    /// The day, in UTC.
    pub day: Span,
}

impl DayFile {
    /// The file that lies at `path`, if one does.
    pub fn at(path: &str) -> Option<Self> {
        let [DAYS, cluster, date, _] = path.split('/').collect::<Vec<_>>()[..] else { return None };
        let cluster = percent_decode_str(cluster.strip_prefix("cluster=")?).decode_utf8().ok()?.into();
        let start = date.strip_prefix("date=")?.parse::<Date>().ok()?.to_zoned(TimeZone::UTC).ok()?.timestamp();
        Some(Self { cluster, day: day_of(start.into()) }).filter(|file| file.path() == path)
    }

    /// Its path.
    pub fn path(&self) -> String {
        format!("{DAYS}/cluster={}/date={}/day.parquet", utf8_percent_encode(&self.cluster, ESCAPED), date(self.day))
    }
}

/// The day in which `time` lies.
pub fn day_of(time: Time) -> Span {
    Span::starting(Time(time.0 - time.0.rem_euclid(Millis::DAY.0)), Millis::DAY)
}

/// The days that `window` touches.
pub fn days_of(window: Span) -> impl Iterator<Item = Span> {
    std::iter::successors(Some(day_of(window.start)), |day| Some(day_of(day.end)))
        .take_while(move |day| day.overlaps(window))
}

/// Where it is noted what was fetched from `source` for `day`.
pub fn receipt_path(source: u64, day: Span) -> String {
    format!("receipts/{source:016x}/{}.json", date(day))
}

/// Where the statement of a month, such as `2026-11`, lies once it is closed.
pub fn statement_path(month: &str) -> String {
    format!("{STATEMENTS}/{month}.json")
}

fn date(day: Span) -> Date {
    TimeZone::UTC.to_datetime(day.start.timestamp()).date()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_from_a_cluster_stays_one_folder() {
        let file = DayFile { cluster: "arn:aws/../é".into(), day: day_of(Time(1_793_577_600_001)) };
        assert_eq!(file.path(), "days/cluster=arn%3Aaws%2F..%2F%C3%A9/date=2026-11-02/day.parquet");
        assert_eq!(DayFile::at(&file.path()), Some(file));
    }
}
