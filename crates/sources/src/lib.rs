//! Reads metrics stores, clusters, files, bills and price lists, lists disks and buckets, and keeps the store's files.
//! It also posts to webhooks and to language models, and sends the guard's writes.
//! It knows the wire formats, and nothing of what a series, an object or a row means.

mod capped;
mod chat;
mod files;
mod kube;
mod net;
mod price_lists;
mod shelf;
mod store;
mod trees;
mod webhook;

pub use chat::Chat;
pub use files::{Dump, FileError, Row, Rows, Timing, open_text, read_files, read_sheet, read_text, sheets_at};
pub use kube::{Api, ApiError, Candidate, ConfigError, Kubeconfig, Overrides, Reached, Resource, Unreached, Writer};
pub use net::locked;
pub use price_lists::{PriceQuery, read_price_list, write_price_list};
pub use shelf::{Shelf, Version, open_shelf};
pub use store::{AccessError, Address, AddressError, Failure, Keyring, MetricNames, Protocol, Store, StoreError};
pub use trees::{Bucket, BucketOptions, Disk, Listed, Tree, TreeError};
pub use webhook::Webhook;
