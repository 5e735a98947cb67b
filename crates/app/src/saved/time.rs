use jiff::Timestamp;
use model::Span;

/// The time between two moments in RFC 3339.
pub(super) fn span_between(from: &str, to: &str) -> Option<Span> {
    let [from, to] = [from, to].map(|text| text.parse::<Timestamp>().ok());
    Some(Span::new(from?.into(), to?.into()))
}
