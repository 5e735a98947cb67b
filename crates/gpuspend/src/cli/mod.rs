//! The flags. Their comments are the help text.

mod commands;
mod guard;
mod scope;
mod selection;
mod source;
mod values;

pub(crate) use self::commands::*;
pub(crate) use self::guard::{GuardArgs, GuardCommand};
pub(crate) use self::scope::Scope;
