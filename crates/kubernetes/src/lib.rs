//! A client of the Kubernetes API. Only a [`Writer`] changes anything.

mod api;
mod config;
mod error;
mod list;
mod tunnel;
mod writing;

pub use self::api::{Api, escaped};
pub use self::config::{ConfigError, Kubeconfig, Overrides};
pub use self::error::ApiError;
pub use self::list::Resource;
pub use self::tunnel::Tunnel;
pub use self::writing::Writer;
