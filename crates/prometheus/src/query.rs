//! Instant queries. One for a range gives raw samples; `query_range` would sample them, not return them.

use std::sync::atomic::Ordering;
use std::time::Instant;

use model::{Millis, Span, Time};
use series::{Selector, Series};
use transport::{Response, excerpt};
use wire::JsonError;
use wire::remote_read::SERIES;
use wire::reply::Replies;

use crate::answer::{Answer, Fold};
use crate::http::Http;
use crate::link::Compression;
use crate::{BackendError, Keyring};

/// By default Thanos and a VictoriaMetrics cluster answer with whatever their reachable parts have.
const NO_PARTIAL_RESPONSE: [(&str, &str); 2] = [("partial_response", "false"), ("deny_partial_response", "1")];

/// The time that a query for `range` covers: whole seconds, and one more since Prometheus 3 leaves out the start.
pub(crate) fn covered(range: Span) -> Span {
    let (seconds, end) = (range.length().0.div_euclid(1000) + 1, Time((range.end.0 + 999).div_euclid(1000) * 1000));
    Span::new(end - Millis::SECOND * seconds, end)
}

/// The PromQL for the samples of `selector` in `range`, if it is evaluated at the end of that.
pub(crate) fn samples_of(selector: &Selector, range: Span) -> String {
    format!("{selector}[{}s]", covered(range).length().0 / 1000)
}

/// Evaluates `query` at the end of `range`. The answer should have about `expected_samples`.
pub(crate) fn read<T>(
    http: &Http,
    query: &str,
    range: Span,
    expected_samples: i64,
    fold: Fold<T>,
) -> Result<Answer<T>, BackendError> {
    let mut form = vec![("query", query.to_owned()), ("time", (covered(range).end.0 / 1000).to_string())];
    if !http.is_plain.load(Ordering::Relaxed) {
        form.extend(NO_PARTIAL_RESPONSE.map(|(name, value)| (name, value.to_owned())));
    }
    let compression = http.link.compression_for(expected_samples);
    http.submit("query", &form, compression, |response| {
        let began = Instant::now();
        let answer = fold_reply(response, &http.keyring, fold)?;
        if compression == Compression::None {
            http.link.record(answer.samples, began.elapsed());
        }
        Ok(answer)
    })
}

fn fold_reply<T>(response: Response, keyring: &Keyring, fold: Fold<T>) -> Result<Answer<T>, BackendError> {
    let is_json = response.is("json");
    // Only VictoriaMetrics sends this header. It stores no NaN but the stale markers, and returns those as NaN.
    let has_stale_markers = response.header("x-server-hostname").is_some();
    let quoted = |text: &str| excerpt(&keyring.redacted(text));
    let (mut folded, mut samples, mut replies) = (Vec::new(), 0, Replies::new(response));
    let mut each = |mut series: Series| {
        if has_stale_markers && series.samples.runs().iter().any(|run| run.value.is_nan()) {
            series.samples = series.samples.iter().filter(|(_, value)| !value.is_nan()).collect();
        }
        samples += series.samples.count();
        folded.extend(fold(&series));
        SERIES.check(folded.len())
    };
    let envelope = replies.read(&mut each).and_then(|envelope| match replies.is_at_end()? {
        true => Ok(envelope),
        false => Err(JsonError::Malformed("more follows the reply".to_owned())),
    });
    let envelope = envelope.map_err(|error| match error {
        JsonError::Broken(error) => error.into(),
        _ if !is_json => BackendError::NotPrometheus("its reply is not JSON".to_owned()),
        JsonError::EndsEarly => BackendError::CutOff("the JSON ends early".to_owned()),
        JsonError::Malformed(cause) => BackendError::Corrupt(quoted(&cause)),
    })?;
    match envelope.error {
        Some(error) => Err(BackendError::Rejected(quoted(&error))),
        None if !envelope.has_result => Err(BackendError::NotPrometheus("its reply has no result".to_owned())),
        None => Ok(Answer { folded, samples, warning: envelope.warnings.first().map(|warning| quoted(warning)) }),
    }
}
