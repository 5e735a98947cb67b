//! The flags. Their comments are the help text.

mod commands;
mod guard;
mod help;
mod scope;
mod selection;
mod source;
mod values;

pub(crate) use self::commands::*;
pub(crate) use self::guard::{GuardArgs, GuardCommand};
pub use self::help::command;
pub(crate) use self::scope::Scope;
