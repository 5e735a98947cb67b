/// The answer to one request. Nothing of it counts unless all of it arrived.
pub(crate) struct Answer<T> {
    pub folded: Vec<T>,
    pub samples: i64,
    pub warning: Option<String>,
}
