//! What the dashboard's forms send, as the parameters that the API takes.

use jiff::civil::Date;
use report::html::Link;

const FIELDS: [&str; 4] = ["filter_key", "filter_test", "filter_value", "last_day"];

/// The URL that a form means by `sent`, unless that is no form's.
pub(crate) fn meant_by(sent: &Link) -> Option<Link> {
    let [key, test, value, last_day] = FIELDS.map(|field| sent.values(field).next());
    let mut link = sent.without(&FIELDS);
    if let Some((key, value)) = key.zip(value.map(str::trim).filter(|value| !value.is_empty())) {
        // A second `=` is part of the operator.
        let test = if test == Some("!=") { "!=" } else { "=" };
        let condition = format!("{key}{test}{}{value}", if value.starts_with('=') { "=" } else { "" });
        link = link.keeping(|name, other| (name, other) != ("where", &condition)).with("where", condition);
    }
    if let Some(day) = last_day {
        // A window does not include its end. What is no date is passed on, to be refused by its name.
        let end = day.parse::<Date>().and_then(Date::tomorrow).map_or(day.to_owned(), |end| end.to_string());
        link = link.set("to", end);
    }
    (link.parameters != sent.parameters).then_some(link)
}
