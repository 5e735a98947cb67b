//! The use cases. [`App::execute`] turns a `Request` into a `Document`, for the command line, a URL and a tool alike.
//!
//! ```text
//! Request ─ execute ─ Session ─ LoadedWindow ─ Analysis ─ answers ─ Document
//!                        └─ loader, directly or through the window cache
//! ```
//!
//! The loops of `collect` and `guard` are here too. Notes and warnings for the user go through `tracing`.

mod analysis;
mod answers;
mod app;
mod ask;
mod cache;
mod checkpoints;
mod collect;
mod compare;
mod convert;
mod digest;
mod environment;
mod error;
mod estimate;
mod execute;
mod forecast;
mod gates;
mod guard;
mod loaded_window;
mod lookback;
mod price_lists;
mod saved;
mod session;
mod settings_file;
mod statement;
mod status;
mod viewer;
mod webhook;

pub use self::app::App;
pub use self::ask::Answered;
pub use self::cache::reader::WindowLoader;
pub use self::cache::windows::Refresh;
pub use self::collect::round::Round;
pub use self::environment::Environment;
pub use self::error::{Error, Result};
pub use self::guard::{Guard, GuardOptions};
pub use self::price_lists::PriceFile;
pub use self::session::Session;
pub use self::settings_file::{read_fleet_settings, read_settings};
pub use self::status::Status;
