//! When a question is about.

use jiff::ToSpan;
use jiff::civil::{Date, Weekday};

use crate::numbers;
use crate::period::{Days, Period, UNITS, Unit};
use crate::words::{Word, extent, longest, matched};

const MONTHS: [&str; 12] = [
    "january/jan",
    "february/feb",
    "march/mar",
    "april/apr",
    "may",
    "june/jun",
    "july/jul",
    "august/aug",
    "september/sep/sept",
    "october/oct",
    "november/nov",
    "december/dec",
];
const QUARTERS: [&str; 4] = ["q1|first quarter", "q2|second quarter", "q3|third quarter", "q4|fourth quarter"];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// The words of periods, in the notation of the lexicon.
pub(crate) fn vocabulary() -> impl Iterator<Item = &'static str> {
    let others = "last past previous prior this since today yesterday between through until before trailing";
    MONTHS.into_iter().chain(WEEKDAYS).chain(UNITS.map(|(names, _, _)| names)).chain([others])
}

pub(crate) fn is_of_time(word: &str) -> bool {
    vocabulary().flat_map(|words| words.split(['/', ' '])).any(|known| known == word)
}

/// The period that `words` start with, and how many of them it takes.
pub(crate) fn read(words: &[Word], today: Date) -> Option<(Period, usize)> {
    let after = |phrases: &str, from: usize| {
        let start = from + phrases.split('|').filter_map(|phrase| matched(phrase, &words[from..])).max()?;
        calendar(&words[start..], today).map(|(days, length)| (days, start + length))
    };
    let range = |opening: &str, middle: &str| {
        let (first, length) = after(opening, 0)?;
        let (last, length) = after(middle, length).or_else(|| {
            // `November 3 to 5`.
            let start = length + longest(middle, &words[length..]).filter(|_| first.unit == Unit::Day)?;
            let day = first.first.with().day(day_of_month(words.get(start)?)?).build().ok()?;
            Some((Days::around(day, Unit::Day), start + 1))
        })?;
        // In `Friday to Monday`, the Friday is the one before that Monday.
        let is_weekday = words[..length].iter().any(|word| WEEKDAYS.contains(&&*word.plain));
        // In `March to May 2025`, the year is that of both.
        let is_year = |word: &Word| word.plain.len() == 4 && word.plain.starts_with("20");
        let lends_year = is_year(&words[length - 1]) && !words[..length - 1].iter().any(is_year);
        let first = match first.first > last.first {
            true if is_weekday => first.later(-7),
            true if lends_year => Days { first: first.first.with().year(last.first.year()).build().ok()?, ..first },
            _ => first,
        };
        Some((Period::Range(first, last), length))
    };
    // `November 3-5`.
    let dashed = || {
        let month = MONTHS.iter().position(|month| longest(month, words).is_some())? as i8 + 1;
        let day = |place: usize| {
            Date::new(today.year(), month, words.get(place)?.plain.parse().ok()?).ok().filter(|day| *day <= today)
        };
        let [first, last] = [day(1)?, day(2)?].map(|day| Days::around(day, Unit::Day));
        (extent(&words[1..]) == 2).then_some((Period::Range(first, last), 3))
    };
    let later = || after("after", 0).map(|(days, length)| (Period::Since(days.later(1)), length));
    let since = || {
        let of_unit = |&(name, unit, _): &(&str, Unit, u32)| {
            let now = Days::around(today, unit);
            let this =
                longest(&format!("since/from the? start/beginning of the {name}"), words).map(|length| (now, length));
            this.or(longest(&format!("since the? previous/prior {name}|since the {name} before"), words)
                .map(|length| (now.later(-1), length)))
        };
        after("since/starting the? start/beginning of|since|starting from/on?", 0)
            .or_else(|| UNITS[1..].iter().find_map(of_unit))
            .map(|(days, length)| (Period::Since(days), length))
    };
    let onward = || {
        let (days, length) = after("from/between?", 0)?;
        let is_last = words.get(length + 1).is_none_or(|word| ["?", ","].contains(&&*word.plain));
        let end = longest("to/until/till/through/and now/date|onward/onwards", &words[length..]);
        Some((
            Period::Since(days),
            length + end.or(longest("on", &words[length..]).filter(|_| is_last && words[0].plain == "from"))?,
        ))
    };
    let weekend = || {
        let length = longest("last/the/this past? weekend", words)?;
        let week =
            Days::around(if words[0].plain == "last" { today } else { today.saturating_add(2.days()) }, Unit::Week);
        let monday = Days::around(week.first, Unit::Day);
        Some((Period::Range(monday.later(-2), monday.later(-1)), length))
    };
    let previous = || {
        let start = longest("the? previous/prior/preceding", words);
        let counted =
            start.and_then(|start| Some((length(&words[start..]).filter(|(_, _, is_counted)| *is_counted)?, start)));
        let rolling = counted.map(|((hours, length, _), start)| (Period::last(hours), start + length));
        let earlier = || {
            let start = longest("the", words)?;
            let (hours, length, _) = length(&words[start..]).filter(|(_, _, is_counted)| *is_counted)?;
            Some((Period::last(hours), start + length + longest("before that/it?", &words[start + length..])?))
        };
        let before = |&(name, unit, _): &(&str, Unit, u32)| {
            let length = longest(
                &format!("the? previous/prior/preceding {name}|the {name} before/prior that/it?|a {name} ago"),
                words,
            )?;
            (unit != Unit::Hour).then(|| (Period::Calendar(Days::around(today, unit).later(-1)), length))
        };
        rolling
            .or_else(earlier)
            .or_else(|| UNITS.iter().find_map(before))
            .map(|(period, length)| (Period::Previous(period.into()), length))
    };
    let first_week = || {
        let (month, length) = after("the? first week of/in", 0).filter(|(days, _)| days.unit == Unit::Month)?;
        let first = Days::around(month.first, Unit::Day);
        Some((Period::Range(first, first.later(6)), length))
    };
    let whole = || after("", 0).map(|(days, length)| (Period::Calendar(days), length));
    let found = [
        range("between", "and"),
        range("from?", "to/through/thru/until/till"),
        dashed(),
        onward(),
        since(),
        later(),
        weekend(),
        first_week(),
        previous(),
        whole(),
        rolling(words),
    ];
    found.into_iter().flatten().max_by_key(|(_, length)| *length)
}

fn rolling(words: &[Word]) -> Option<(Period, usize)> {
    // `last week` is of the calendar, and `the last week` ends now.
    let (start, is_definite) =
        (longest("the/this? last/past/trailing|since", words), longest("the|this? past", words).is_some());
    let (hours, length, is_counted) = length(&words[start.unwrap_or(0)..])?;
    (is_counted || (start.is_some() && (is_definite || hours == 1)))
        .then(|| (Period::Rolling { hours, is_bare: start.is_none() }, start.unwrap_or(0) + length))
}

/// Its hours, its words, and whether it has a number.
fn length(words: &[Word]) -> Option<(u32, usize, bool)> {
    let first = words.first().filter(|word| !word.is_quoted)?;
    let hours = |name: &str| {
        UNITS.iter().find(|(names, _, _)| names.split('/').any(|spelling| spelling == name)).map(|(_, _, hours)| *hours)
    };
    let times = |number: &str, unit: &str| {
        let number =
            numbers::plain(number).filter(|number| number.fract() == 0.0 && (1.0..10_000.0).contains(number))?;
        Some(number as u32 * hours(unit)?)
    };
    let (digits, unit) = first.plain.split_at(first.plain.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(0));
    let found = (times(digits, unit).map(|hours| (hours, 1, true)))
        .or_else(|| Some((times(&first.plain, &words.get(1)?.plain)?, 2, true)))
        .or_else(|| {
            longest("couple of?", words)
                .and_then(|index| Some((times("2", &words.get(index)?.plain)?, index + 1, true)))
        })
        .or_else(|| (first.plain == "fortnight").then_some((336, 1, false)))
        .or_else(|| Some((hours(&first.plain).filter(|_| !first.plain.ends_with('s'))?, 1, false)))?;
    words.get(found.1).is_none_or(|word| !word.is_joined).then_some(found)
}

fn calendar(words: &[Word], today: Date) -> Option<(Days, usize)> {
    let relative = |&(name, unit, _): &(&str, Unit, u32)| {
        let (now, name) = (Days::around(today, unit), name.split('/').next()?);
        let this = format!(
            "so? far? this/current {name} so? far?|the current {name}|for the whole? {name}|{name} to date|{}td",
            &name[..1]
        );
        if let Some(length) = longest(&format!("the? {name} before last"), words) {
            return Some((now.later(-2), length));
        }
        let last = longest(&format!("last {name}"), words).filter(|_| unit != Unit::Day);
        let is_named = |length: &usize| words[0].plain == "for" && longest("of", &words[*length..]).is_some();
        longest(&this, words)
            .filter(|index| !is_named(index))
            .map(|length| (now, length))
            .or(last.map(|length| (now.later(-1), length)))
    };
    let near = [("so? far? today so? far?", 0), ("yesterday", -1), ("the? day before yesterday", -2)];
    let near = near
        .iter()
        .find_map(|(phrase, days)| Some((Days::around(today, Unit::Day).later(*days), longest(phrase, words)?)));
    let weekday = |(place, name): (usize, &&str)| {
        let length = longest(&format!("last/this? {name}"), words)?;
        let start = length + longest(",", &words[length..]).unwrap_or(0);
        if let Some((day, more)) = spelled(&words[start..], today).filter(|(day, _)| day.unit == Unit::Day) {
            return (day.first.weekday().to_monday_zero_offset() == place as i8).then_some((day, start + more));
        }
        let from = if words[0].plain == "last" { today } else { today.tomorrow().ok()? };
        let day = from.nth_weekday(-1, Weekday::from_monday_zero_offset(place as i8).ok()?).ok()?;
        Some((Days::around(day, Unit::Day), length))
    };
    near.or_else(|| UNITS[1..].iter().find_map(relative))
        .or_else(|| WEEKDAYS.iter().enumerate().find_map(weekday))
        .or_else(|| numeric(words))
        .or_else(|| spelled(words, today))
        .or_else(|| {
            let ordinal = words.get(longest("the", words)?).filter(|word| word.whole.ends_with(char::is_alphabetic))?;
            let is_rank = words.get(2).is_some_and(|word| word.plain == "most" || word.plain.ends_with("st"));
            let day = today.with().day(day_of_month(ordinal)?).build().ok().filter(|day| *day <= today && !is_rank)?;
            Some((Days::around(day, Unit::Day), 2))
        })
}

fn numeric(words: &[Word]) -> Option<(Days, usize)> {
    let text = words.first().filter(|word| word.whole.starts_with("20") && !word.is_quoted)?.whole.to_lowercase();
    let day = |text: String, unit| Some(Days::around(Date::strptime("%Y-%m-%d", text).ok()?, unit));
    let quarter = text
        .split_once("-q")
        .and_then(|(year, quarter)| Some(format!("{year}-{}-01", u32::from(quarter.parse::<u8>().ok()?) * 3)));
    let days = day(text.clone(), Unit::Day)
        .or(day(format!("{text}-01"), Unit::Month))
        .or_else(|| day(quarter?, Unit::Quarter));
    Some((days?, extent(words)))
}

/// `November`, `Nov 3rd, 2026`, `the 3rd of November` or `Q4`. With no year, it is the latest that has begun.
fn spelled(words: &[Word], today: Date) -> Option<(Days, usize)> {
    let skip =
        |place: usize, phrase: &str| place + words.get(place..).and_then(|rest| longest(phrase, rest)).unwrap_or(0);
    let start = skip(0, "the month of|the");
    let leading = words.get(start).and_then(day_of_month);
    let place = if leading.is_some() { skip(start + 1, "of") } else { start };
    let quarter = (1..).zip(QUARTERS).find(|(_, names)| leading.is_none() && skip(place, names) > place);
    let (quarter, named) =
        (quarter.map(|(number, _)| number * 3), quarter.map_or(place + 1, |(_, names)| skip(place, names)));
    let month = quarter.or_else(|| Some(MONTHS.iter().position(|month| skip(place, month) > place)? as i8 + 1))?;
    let trailing = words.get(place + 1).and_then(day_of_month).filter(|_| leading.or(quarter).is_none());
    let (day, end) = (leading.or(trailing), named + usize::from(trailing.is_some()));
    let year = words
        .get(skip(end, ",/of"))
        .and_then(|word| word.whole.parse().ok())
        .filter(|year| (2000..2100).contains(year));
    let unit = day.map_or(quarter.map_or(Unit::Month, |_| Unit::Quarter), |_| Unit::Day);
    let in_year = |year| Some(Days::around(Date::new(year, month, day.unwrap_or(1)).ok()?, unit));
    match year {
        Some(year) => Some((in_year(year)?, skip(end, ",/of") + 1)),
        None => {
            Some((in_year(today.year()).filter(|days| days.first <= today).or_else(|| in_year(today.year() - 1))?, end))
        }
    }
}

fn day_of_month(word: &Word) -> Option<i8> {
    let digits =
        ["st", "nd", "rd", "th"].iter().find_map(|ending| word.whole.strip_suffix(ending)).unwrap_or(word.whole);
    digits.parse().ok().filter(|day| (1..=31).contains(day))
}
