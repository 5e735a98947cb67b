//! The documents that users get, and their renderings.
//!
//! The types in [`documents`] are the JSON contract: fields are only ever added. Each document lays itself out once,
//! as a page, from which the terminal, Markdown and plain HTML are drawn. Some have HTML with charts of their own.
//! Nothing here knows how a figure is computed.

pub mod dashboard;
pub mod documents;
mod focus;
mod format;
pub mod html;
mod metrics;
mod page;
mod pages;
mod render;
mod sentence;
mod words;

pub use self::format::{Detail, Format};
pub use self::metrics::Metrics;
pub use self::pages::digest::chat_message;
pub use self::render::document::Render;
pub use self::render::json::{json_text, write_json};
pub use self::render::plain;
pub use self::sentence::sentence;
