//! The ways of reading a backend.

use std::fmt;

use model::{Millis, Span};
use series::Selector;

use crate::answer::{Answer, Fold};
use crate::http::Http;
use crate::{BackendError, export, query, remote_read};

/// A way of reading a backend. One audit keeps to one, since only remote read adds the backend's external labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// Compressed chunks as Prometheus and Mimir keep them.
    RemoteRead,
    /// Compressed blocks as VictoriaMetrics keeps them.
    Export,
    /// JSON, which every backend serves.
    Queries,
}

/// How time is cut up where an answer is held whole, by the backend or here.
pub(crate) struct SliceSizes {
    pub first: Millis,
    pub longest: Millis,
    /// How many to aim for.
    pub samples: i64,
}

impl Protocol {
    /// Those that are several times as fast as queries, and that only some backends have.
    pub const BULK: [Self; 2] = [Self::RemoteRead, Self::Export];

    /// The most bytes of names in one selector. VictoriaMetrics takes queries of 16 KiB.
    pub fn selector_bytes(self) -> usize {
        match self {
            Self::RemoteRead => 256 * 1024,
            Self::Export | Self::Queries => 12 * 1024,
        }
    }

    /// None if answers are streamed.
    pub(crate) fn slice_sizes(self) -> Option<SliceSizes> {
        match self {
            Self::RemoteRead => None,
            Self::Export => Some(SliceSizes { first: Millis::DAY, longest: Millis::DAY * 8, samples: 30_000_000 }),
            Self::Queries => Some(SliceSizes { first: Millis::HOUR, longest: Millis::DAY * 2, samples: 2_000_000 }),
        }
    }

    /// Reads the samples of `selector` in `range` by one request, which is sent again if it fails in passing.
    pub(crate) fn request<T: Send>(
        self,
        http: &Http,
        selector: &Selector,
        range: Span,
        expected_samples: i64,
        fold: Fold<T>,
    ) -> Result<Answer<T>, BackendError> {
        http.with_retries(|| match self {
            Self::RemoteRead => remote_read::read(http, selector, range, fold),
            Self::Export => export::read(http, selector, range, fold).map_err(|error| match error {
                // It is held whole, so it must come in parts.
                BackendError::TooLarge(limit) => BackendError::Limit(limit),
                error => error,
            }),
            Self::Queries => query::read(http, &query::samples_of(selector, range), range, expected_samples, fold),
        })
    }
}

impl fmt::Display for Protocol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::RemoteRead => "remote read",
            Self::Export => "bulk export",
            Self::Queries => "queries",
        })
    }
}
