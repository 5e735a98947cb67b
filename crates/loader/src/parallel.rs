//! Runs blocking requests side by side. They would starve the CPU pool of the ingest.

use std::thread;

use parking_lot::Mutex;

/// What `work` makes of each of `items`, in their order, with at most `at_once` under way.
pub(crate) fn in_parallel<T: Send, U: Send>(items: Vec<T>, at_once: usize, work: impl Fn(T) -> U + Sync) -> Vec<U> {
    let (threads, queue, done) =
        (at_once.min(items.len()), Mutex::new(items.into_iter().enumerate()), Mutex::new(Vec::new()));
    let next = || queue.lock().next();
    thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| {
                while let Some((index, item)) = next() {
                    let result = work(item);
                    done.lock().push((index, result));
                }
            });
        }
    });
    let mut done = std::mem::take(&mut *done.lock());
    done.sort_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, result)| result).collect()
}
