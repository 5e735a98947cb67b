use std::iter::Peekable;
use std::vec;

use crate::Span;

/// Walks forward through time and keeps the items that are current, so that no step looks at every item.
pub struct Sweep<T> {
    waiting: Peekable<vec::IntoIter<(Span, T)>>,
    current: Vec<(Span, T)>,
}

impl<T> Sweep<T> {
    /// Items, each with the time in which it is current.
    pub fn new(items: impl IntoIterator<Item = (Span, T)>) -> Self {
        let mut items: Vec<_> = items.into_iter().collect();
        items.sort_by_key(|(span, _)| span.start);
        Self { waiting: items.into_iter().peekable(), current: Vec::new() }
    }

    /// The items that overlap `span`, which starts and ends no earlier than in the call before.
    pub fn during(&mut self, span: Span) -> impl Iterator<Item = &T> + Clone {
        while let Some(item) = self.waiting.next_if(|(waiting, _)| waiting.start < span.end) {
            self.current.push(item);
        }
        self.current.retain(|(current, _)| current.overlaps(span));
        self.current.iter().map(|(_, item)| item)
    }
}
