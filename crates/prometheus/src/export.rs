//! VictoriaMetrics' bulk export. It is a fortieth the size of the same samples as JSON, and can be asked for by GET.

use std::collections::BTreeMap;

use model::{Labels, Limit, Millis, Span, Spans, Time};
use rayon::iter::Either;
use rayon::prelude::*;
use series::{Selector, Series};
use wire::capped::read_all;
use wire::export;

use crate::answer::{Answer, Fold};
use crate::http::Http;
use crate::link::Compression;
use crate::{BackendError, query};

/// A query deduplicates the samples at its edges without their neighbours.
const MARGIN: Millis = Millis::STEP;
/// Past this, the export is read in shorter slices.
const QUERIED: Limit = Limit::count("an export", 8_000_000, "samples to deduplicate");

#[derive(Default)]
struct Queried {
    samples: BTreeMap<Labels, Vec<(Time, f64)>>,
    warning: Option<String>,
}

pub(crate) fn read<T: Send>(
    http: &Http,
    selector: &Selector,
    range: Span,
    fold: Fold<T>,
) -> Result<Answer<T>, BackendError> {
    let seconds = |time: Time| time.0.div_euclid(1000);
    let (start, end) = (seconds(range.start), seconds(range.end) + 1);
    let form = [("match[]", selector.to_string()), ("start", start.to_string()), ("end", end.to_string())];
    let answer = http.submit("export/native", &form, Compression::Gzip, |response| {
        // The export has no end marker, so one that was cut between two blocks would look complete.
        if !response.is("native") || response.ends_by_closing() {
            return Err(BackendError::NotPrometheus("it has no native export".to_owned()));
        }
        Ok(read_all(response, export::ANSWER)?)
    })?;
    let finished = |series: Series| match series.name() == &*selector.metric {
        true => Ok((series.samples.count(), fold(&series))),
        false => Err(BackendError::Corrupt("its export has a series that was not asked for".to_owned())),
    };
    let mut all = export::series(&answer)?;
    let first_pass = all.par_iter_mut().map(|encoded| match encoded.decode(range)? {
        (series, doubled) if doubled.is_empty() => Ok(Either::Left(finished(series)?)),
        (_, doubled) => Ok(Either::Right((encoded, doubled))),
    });
    let first_pass: Vec<_> = first_pass.collect::<Result<_, BackendError>>()?;
    let (mut folded, doubtful): (Vec<_>, Vec<_>) = first_pass.into_par_iter().partition_map(|either| either);
    let doubled: Spans = doubtful.iter().flat_map(|(_, doubled)| doubled.iter()).collect();
    let queried = deduplicated(http, selector, &doubled.joined_across(|gap| gap.length() < MARGIN * 2))?;
    let second_pass = doubtful.into_par_iter().map(|(encoded, _)| {
        let (series, doubled) = encoded.decode(range)?;
        let is_doubled = |(time, _): &(Time, f64)| doubled.around(*time).is_some();
        let answered = queried.samples.get(&series.labels).into_iter().flatten().copied().filter(is_doubled);
        let samples = series.samples.iter().filter(|sample| !is_doubled(sample)).chain(answered).collect();
        finished(Series { samples, ..series })
    });
    folded.extend(second_pass.collect::<Result<Vec<_>, _>>()?);
    let samples = folded.iter().map(|(samples, _)| samples).sum();
    Ok(Answer {
        folded: folded.into_iter().filter_map(|(_, folded)| folded).collect(),
        samples,
        warning: queried.warning,
    })
}

/// Only the backend knows its interval of deduplication, so the samples of `spans` are asked for by queries.
fn deduplicated(http: &Http, selector: &Selector, spans: &Spans) -> Result<Queried, BackendError> {
    let (mut queried, mut count) = (Queried::default(), 0);
    let hours =
        |span: Span| span.cut_at((1..=span.length().hours() as i64).map(|hour| span.start + Millis::HOUR * hour));
    for piece in spans.iter().flat_map(hours) {
        let in_piece = |series: &Series| {
            let samples = series.samples.iter().filter(|(time, value)| piece.contains(*time) && !value.is_nan());
            Some((series.labels.clone(), samples.collect::<Vec<_>>()))
        };
        let wide = piece.widened(MARGIN);
        let answer = query::read(http, &query::samples_of(selector, wide), wide, 0, &in_piece)?;
        count += answer.samples;
        QUERIED.check(count.unsigned_abs()).map_err(wire::StreamError::TooLarge)?;
        queried.warning = queried.warning.or(answer.warning);
        answer
            .folded
            .into_iter()
            .for_each(|(labels, samples)| queried.samples.entry(labels).or_default().extend(samples));
    }
    Ok(queried)
}
