//! The requests as tools: for an agent over the Model Context Protocol, and for the language model of `ask`.
//! No tool can change anything.

mod language_model;
pub mod mcp;
mod paging;
mod tools;

pub use self::language_model::LanguageModel;
