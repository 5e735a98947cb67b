//! The HTTP front end: a URL in, a `Request` out; a `Document` in, a page or JSON out.
//!
//! ```text
//! connections ─ limits ─ routes ─ access ─┬─ pages ─┬─ App::execute
//!                                         ├─ api ───┤
//!                                         └─ MCP ───┘
//! ```

mod access;
mod api;
mod connection_table;
mod connections;
mod filters;
mod forms;
mod guard_metrics;
mod limits;
mod openapi;
mod pages;
mod questions;
mod reply;
mod routes;
mod state;

pub use axum::Router;

pub use self::access::Access;
pub use self::connections::Listening;
pub use self::guard_metrics::GuardMetrics;
pub use self::routes::router;
