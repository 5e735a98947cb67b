//! One workload, pod or node.

use request::{Request, Selection, SubjectName};

use super::{Draft, Intent};
use crate::term::Term::*;
use crate::{Focus, Refusal};

impl Draft<'_> {
    /// The place among the filters of the one workload, pod or node that is named.
    pub(super) fn inspect(&self) -> Option<usize> {
        let is_subject = |key: &str| ["workload", "pod", "node"].contains(&key);
        self.filters
            .all
            .iter()
            .position(|condition| is_subject(&condition.key) && !condition.is_excluded && condition.values.len() == 1)
    }

    pub(super) fn inspection(&mut self, place: usize) -> Intent {
        let subject = self.filters.all.remove(place);
        let kind = self
            .filters
            .all
            .iter()
            .position(|condition| condition.key == "kind" && !condition.is_excluded && subject.key == "workload");
        let kind = kind.map_or(subject.key, |index| self.filters.all.remove(index).values.concat());
        self.only(&["cluster", "namespace"], "can't narrow a timeline. Only a cluster or a namespace helps to choose")?;
        self.terms.take(&[
            Inspect,
            Signal,
            Why,
            Explain,
            Money,
            Expensive,
            Gpus,
            Usage,
            Utilization,
            Underused,
            Findings,
            Now,
            Most,
            Least,
        ]);
        self.terms.take_each(|term| matches!(term, Part(_) | Rule(_)).then_some(()));
        let subject = format!("{kind}/{}", subject.values[0]).parse::<SubjectName>().map_err(Refusal::of_all)?;
        Ok((Request::Inspect(Selection::default(), subject), Focus::Whole))
    }
}
