//! The ways of writing a document out.

/// A way of writing a document out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Text of this many columns, with ANSI styles that the caller may strip.
    Terminal(usize),
    /// JSON.
    Json,
    /// GitHub's Markdown.
    Markdown,
    /// One table, with a header.
    Csv,
    /// One file, which needs no other.
    Html,
}

/// How much of a long list a page shows. JSON and CSV always have everything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// The largest few.
    Brief,
    /// All of it.
    Full,
}
