//! Raw samples by the query API: an instant query for a range. `query_range` would sample them, not return them.

use std::io::BufReader;
use std::sync::atomic::Ordering;

use model::Span;
use serde::de::DeserializeSeed;
use series::{Selector, Series};
use transport::{Response, excerpt};
use wire::capped::Meter;
use wire::remote_read::SERIES;
use wire::reply;
use wire::reply::Reply;

use crate::answer::Answer;
use crate::http::Http;
use crate::{BackendError, Keyring};

/// By default Thanos and a VictoriaMetrics cluster answer with whatever their reachable parts have.
const NO_PARTIAL_RESPONSE: [(&str, &str); 2] = [("partial_response", "false"), ("deny_partial_response", "1")];

pub(crate) fn read<T>(
    http: &Http,
    selector: &Selector,
    range: Span,
    fold: &dyn Fn(&Series) -> Option<T>,
) -> Result<Answer<T>, BackendError> {
    let (seconds, end) = (range.length().0.div_euclid(1000) + 1, (range.end.0 + 999).div_euclid(1000));
    let mut form = vec![("query", format!("{selector}[{seconds}s]")), ("time", end.to_string())];
    if !http.is_plain.load(Ordering::Relaxed) {
        form.extend(NO_PARTIAL_RESPONSE.map(|(name, value)| (name, value.to_owned())));
    }
    http.submit("query", &form, |response| {
        let mut folded = Vec::new();
        let Answer { samples, warning, .. } = each_series(response, &http.keyring, &mut |series| {
            folded.extend(fold(series));
            folded.len()
        })?;
        Ok(Answer { folded, samples, warning })
    })
}

/// Shows `keep` each series of a reply. It returns how many it has kept so far.
fn each_series(
    response: Response,
    keyring: &Keyring,
    keep: &mut dyn FnMut(&Series) -> usize,
) -> Result<Answer<()>, BackendError> {
    let is_json = response.is("json");
    // Only VictoriaMetrics sends this header. It stores no NaN but the stale markers, and returns those as NaN.
    let has_stale_markers = response.header("x-server-hostname").is_some();
    let quoted = |text: &str| excerpt(&keyring.redacted(text));
    let (mut kept, mut samples, meter) = (0, 0, Meter::default());
    let mut each = |mut series: Series| {
        meter.reset();
        if has_stale_markers && series.samples.runs().iter().any(|run| run.value.is_nan()) {
            series.samples = series.samples.iter().filter(|(_, value)| !value.is_nan()).collect();
        }
        samples += series.samples.runs().iter().map(|run| run.count).sum::<i64>();
        kept = keep(&series);
        SERIES.check(kept)
    };
    let mut json =
        serde_json::Deserializer::from_reader(BufReader::with_capacity(1 << 16, meter.cap(response, reply::SERIES)));
    let envelope = Reply(&mut each).deserialize(&mut json).and_then(|envelope| json.end().map(|()| envelope));
    SERIES.check(kept).map_err(std::io::Error::from)?;
    let envelope = envelope.map_err(|error| {
        if error.is_io() {
            std::io::Error::from(error).into()
        } else if !is_json {
            BackendError::NotPrometheus("its reply is not JSON".to_owned())
        } else if error.is_eof() {
            BackendError::CutOff("the JSON ends early".to_owned())
        } else {
            BackendError::Corrupt(quoted(&error.to_string()))
        }
    })?;
    match envelope.error {
        Some(error) => Err(BackendError::Rejected(quoted(&error))),
        None if !envelope.has_result => Err(BackendError::NotPrometheus("its reply has no result".to_owned())),
        None => Ok(Answer {
            folded: Vec::new(),
            samples,
            warning: envelope.warnings.first().map(|warning| quoted(warning)),
        }),
    }
}
