//! Reads series and objects from metrics stores, clusters and files, and lists disks and buckets. It knows the wire formats, and nothing of what
//! a series or an object means.

mod files;
mod kube;
mod net;
mod reply;
mod store;
mod trees;

pub use files::{Dump, FileError, Timing, read_files, read_text};
pub use kube::{Api, ApiError, Candidate, ConfigError, Kubeconfig, Overrides, Reached, Resource, Unreached};
pub use net::locked;
pub use store::{AccessError, Address, AddressError, Failure, Keyring, MetricNames, Protocol, Store, StoreError};
pub use trees::{Bucket, BucketOptions, Disk, Listed, Tree, TreeError};
