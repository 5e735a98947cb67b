//! How long jobs wait.

use request::{QueueLimits, Request, Selection};

use super::{Draft, Intent, take_period};
use crate::filters::Filters;
use crate::term::Term::*;
use crate::{Focus, Measure};

impl Draft<'_> {
    pub(super) fn queues(&mut self) -> Intent {
        let terms = &mut self.terms;
        (self.period, self.filters) = (take_period(terms), Filters::take(terms, &["cluster", "queue"])?);
        let focus = if terms.take(&[Pending]) || terms.has(&HowMany) && !terms.has(&Hours) {
            Focus::Pending
        } else {
            Focus::Whole
        };
        if terms.take(&[Key("team"), Keys("team")]) {
            self.filters.notes.push("Waits are by queue, and not by team.".to_owned());
        }
        terms.take(&[
            Waiting, OfWaits, Who, Which, Why, Where, HowMany, By, Per, Most, Worst, Now, Average, Gpus, Hours, Usage,
            Audit, Inspect, Versus,
        ]);
        terms.take(&[Key("queue"), Kind("job"), Kind("training"), Keys("workload"), Peak(Measure::NearPeak)]);
        self.only(&["cluster", "queue"], "is no queue and no cluster, and waits are by queue")?;
        Ok((Request::Queues(Selection::default(), QueueLimits::default()), focus))
    }
}
