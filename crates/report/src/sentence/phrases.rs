//! The parts that many sentences share.

use crate::documents::Header;

/// How many rows or findings are named.
pub(crate) const NAMED: usize = 3;

/// ` for team search`, or nothing.
pub(crate) fn scope(header: &Header) -> String {
    let words = |condition: &String| {
        let (key, values) = condition.split_once('=')?;
        let values = values
            .split('|')
            .filter(|value| !["(unallocated)", "(none)"].contains(value) || !key.ends_with('!'))
            .collect::<Vec<_>>();
        let key = key.strip_suffix('!').map_or(format!("for {key}"), |key| format!("without {key}"));
        (!values.is_empty())
            .then(|| format!(" {} {}", key.replace('-', " ").replace("gpu", "GPU"), listed(values, "or")))
    };
    header.filters.iter().filter_map(words).collect::<Vec<_>>().join(",")
}

pub(crate) fn listed<T: AsRef<str>>(all: impl IntoIterator<Item = T>, joint: &str) -> String {
    let all: Vec<String> = all.into_iter().map(|item| item.as_ref().to_owned()).collect();
    match &all[..] {
        [others @ .., last] if !others.is_empty() => format!("{} {joint} {last}", others.join(", ")),
        _ => all.concat(),
    }
}
