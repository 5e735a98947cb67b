//! What a model server needs of a GPU's memory, and how many requests one replica carries.

mod capacity;
mod families;
mod footprint;
mod size;

pub use capacity::{capacity, requests};
pub use footprint::{Footprint, Unsized, server_of};
pub(crate) use size::Size;
