//! The small files of a store.

use std::collections::BTreeSet;

use jiff::Timestamp;
use model::{Name, Span, Spans};
use serde::{Deserialize, Serialize};

/// What a store is.
#[derive(Debug, Deserialize, Serialize)]
pub struct Marker {
    /// The latest format that any of its files may have.
    pub format: u32,
    /// Whether it holds the demo's fleet, which must not mix with a real one.
    #[serde(default)]
    pub synthetic: bool,
    /// Whether its names are hashes. Nothing may be added to it, since the key is gone.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub redacted: bool,
}

/// What was fetched from one source for one day. A source's clusters are known only once it is read, so this is what
/// tells that it need not be read again. To lose one costs only that time.
#[derive(Debug, Default, Deserialize, Serialize)]
pub struct Receipt {
    pieces: Vec<Piece>,
}

#[derive(Debug, Deserialize, Serialize)]
struct Piece {
    #[serde(flatten)]
    period: Period,
    clusters: Vec<Name>,
}

/// A span, as JSON has it.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub(crate) struct Period {
    from: Timestamp,
    to: Timestamp,
}

impl From<Span> for Period {
    fn from(span: Span) -> Self {
        Self { from: span.start.timestamp(), to: span.end.timestamp() }
    }
}

impl From<Period> for Span {
    fn from(period: Period) -> Self {
        Self::new(period.from.into(), period.to.into())
    }
}

impl Receipt {
    /// Notes that `span` was read, and went to the files of `clusters`.
    pub fn add(&mut self, span: Span, clusters: Vec<Name>) {
        let touches = |piece: &&mut Piece| piece.clusters == clusters && Span::from(piece.period).distance(span).0 == 0;
        match self.pieces.iter_mut().find(touches) {
            Some(piece) => piece.period = span.hull(piece.period.into()).into(),
            None => self.pieces.push(Piece { period: span.into(), clusters }),
        }
    }

    /// The clusters that it names.
    pub fn clusters(&self) -> BTreeSet<Name> {
        self.pieces.iter().flat_map(|piece| &piece.clusters).cloned().collect()
    }

    /// The time that was read, and is still `stored` for each of the day's clusters.
    pub fn honoured(&self, stored: impl Fn(&Name) -> Spans) -> Spans {
        let read = self.pieces.iter().map(|piece| Span::from(piece.period)).collect();
        self.clusters().iter().fold(read, |time: Spans, cluster| time.intersect(&stored(cluster)))
    }
}
