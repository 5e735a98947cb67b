use model::{Millis, Pod, Span};

/// A Job waits six minutes at most before it tries again. After this long, its name was given to another run.
const LONGEST_PAUSE: Millis = Millis::HOUR;

/// The pods of one workload, run by run, the earliest first.
pub fn runs<'p, T>(members: Vec<T>, pod: impl Fn(&T) -> &'p Pod) -> Vec<Vec<T>> {
    stretches(members, pod, LONGEST_PAUSE)
}

/// The same, with each new try of a run apart.
pub fn attempts<'p, T>(members: Vec<T>, pod: impl Fn(&T) -> &'p Pod) -> Vec<Vec<T>> {
    stretches(members, pod, Millis::ZERO)
}

fn stretches<'p, T>(mut members: Vec<T>, pod: impl Fn(&T) -> &'p Pod, pause: Millis) -> Vec<Vec<T>> {
    members.sort_by_key(|member| (pod(member).job(), pod(member).bound));
    let mut found: Vec<(Span, Vec<T>)> = Vec::new();
    for member in members {
        let first_pod = pod(&member);
        match found
            .last_mut()
            .filter(|(span, run)| pod(&run[0]).job() == first_pod.job() && first_pod.bound.start < span.end + pause)
        {
            Some((span, run)) => {
                *span = span.hull(first_pod.bound);
                run.push(member);
            }
            None => found.push((first_pod.bound, vec![member])),
        }
    }
    found.sort_by_key(|(span, _)| *span);
    found.into_iter().map(|(_, run)| run).collect()
}
