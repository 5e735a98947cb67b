//! VictoriaMetrics' bulk export. It is a fortieth the size of the same samples as JSON, and can be asked for by GET.

use model::{Span, Time};
use rayon::prelude::*;
use series::Selector;
use wire::capped::read_all;
use wire::export;

use crate::BackendError;
use crate::answer::{Answer, Fold};
use crate::http::{Compression, Http};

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
    let fold = |encoded: export::Encoded| {
        let series = encoded.decode(range)?;
        match series.name() == &*selector.metric {
            true => Ok((series.samples.count(), fold(&series))),
            false => Err(BackendError::Corrupt("its export has a series that was not asked for".to_owned())),
        }
    };
    let folded: Vec<_> = export::series(&answer)?.into_par_iter().map(fold).collect::<Result<_, _>>()?;
    let samples = folded.iter().map(|(samples, _)| samples).sum();
    Ok(Answer { folded: folded.into_iter().filter_map(|(_, folded)| folded).collect(), samples, warning: None })
}
