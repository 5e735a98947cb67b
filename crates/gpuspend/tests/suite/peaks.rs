//! The GPUs that a row held at once, and the keys `hour` and `week`.

use ledger::{Grouping, Key};
use report::documents::{Cost, Total};
use request::{Request, Selection};

use crate::prepaid::{audited, busy};

/// For each row and then the total: its first key, its GPU-hours, its peak and its 95th percentile.
fn rows(key: Key, condition: Option<&str>) -> Vec<(String, [f64; 3])> {
    let fleet = busy(192, [("a", 0, 192), ("a", 10, 14), ("a", 12, 13), ("b", 160, 192)]);
    let selection =
        Selection { conditions: condition.iter().map(|text| text.parse().unwrap()).collect(), ..Default::default() };
    let Cost { rows, total, .. } = audited(&fleet, "").document(Request::Cost(selection, Grouping::by(key)));
    let figures = |total: &Total| [total.amount.gpu_hours, total.peak_gpus.unwrap(), total.p95_gpus.unwrap()];
    rows.iter().map(|row| (row.key[0].clone(), figures(&row.total))).chain([(String::new(), figures(&total))]).collect()
}

#[test]
fn a_short_burst_is_in_the_peak_and_not_in_the_percentile() {
    let expected = [("a", [197.0, 3.0, 1.0]), ("b", [32.0, 1.0, 1.0]), ("", [229.0, 3.0, 2.0])];
    assert_eq!(rows(Key::Namespace, None), expected.map(|(name, figures)| (name.to_owned(), figures)));
    assert_eq!(rows(Key::Namespace, Some("day=2026-11-02"))[0].1, [29.0, 3.0, 2.0]);
}

#[test]
fn a_row_of_time_has_the_peak_of_its_own_time() {
    let weeks = rows(Key::Week, None);
    assert_eq!(weeks[..2], [("2026-W45".to_owned(), [181.0, 3.0, 2.0]), ("2026-W46".to_owned(), [48.0, 2.0, 2.0])]);
    let hours = rows(Key::Hour, None);
    assert_eq!((hours.len(), &hours[12]), (193, &("2026-11-02T12:00".to_owned(), [3.0; 3])));
}
