//! Streamed remote read. One thread reads the frames while the others decode and fold the series.

use std::io;
use std::io::BufRead;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;

use model::Span;
use series::Selector;
use transport::excerpt;
use wire::StreamError;
use wire::remote_read::{each_batch, request};

use crate::BackendError;
use crate::answer::{Answer, Fold};
use crate::http::Http;

pub(crate) fn read<T: Send>(
    http: &Http,
    selector: &Selector,
    range: Span,
    fold: Fold<T>,
) -> Result<Answer<T>, BackendError> {
    let body = snap::raw::Encoder::new().compress_vec(&request(selector, range));
    let body = body.map_err(|error| BackendError::Limit(error.to_string()))?;
    let headers = [
        ("content-type", "application/x-protobuf"),
        ("content-encoding", "snappy"),
        ("accept-encoding", "identity"),
        ("x-prometheus-remote-read-version", "0.1.0"),
    ];
    http.post("read", &headers, body, |response| {
        // The stream has no end marker. Without HTTP's framing, a truncated stream would look complete.
        if !response.is("application/x-streamed-protobuf") || !response.is_delimited() {
            return Err(BackendError::NotPrometheus("its remote read is not streamed".to_owned()));
        }
        Ok(Answer { folded: fold_stream(response, range, fold)?, samples: 0, warning: None })
    })
}

fn fold_stream<T: Send>(mut stream: impl BufRead, range: Span, fold: Fold<T>) -> Result<Vec<T>, StreamError> {
    let (sender, results) = mpsc::channel();
    let backlog = &AtomicUsize::new(0);
    rayon::in_place_scope(|scope| {
        each_batch(&mut stream, &mut |batch| {
            let sender = sender.clone();
            let work = move || {
                let folded = batch.into_iter().map(|series| series.decode(range).map(|series| fold(&series)));
                // The receiver outlives the scope, so sending can't fail.
                folded.filter_map(Result::transpose).for_each(|result| drop(sender.send(result)));
                backlog.fetch_sub(1, Ordering::Relaxed);
            };
            // When every core has a batch, the reader decodes too, and so slows the backend down.
            if backlog.fetch_add(1, Ordering::Relaxed) < rayon::current_num_threads() {
                scope.spawn(|_| work())
            } else {
                work()
            }
        })
    })?;
    results.try_iter().collect()
}

impl From<StreamError> for BackendError {
    fn from(error: StreamError) -> Self {
        match error {
            StreamError::Broken(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                Self::CutOff("the stream ends early".to_owned())
            }
            StreamError::Broken(error) => error.into(),
            StreamError::Abandoned(words) => Self::CutOff(excerpt(&words)),
            StreamError::Checksum => Self::Checksum,
            StreamError::Corrupt(cause) => Self::Corrupt(cause),
            StreamError::UnknownEncoding(code) => Self::UnknownEncoding(code),
            StreamError::TooLarge(exceeded) => Self::TooLarge(exceeded.into()),
        }
    }
}
