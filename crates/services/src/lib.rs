//! Small clients of other services: chat webhooks, language models, and the clouds' price lists.

mod chat;
mod price_lists;
mod webhook;

pub use self::chat::Chat;
pub use self::price_lists::{PriceQuery, fetch_prices, read_price_list, write_price_list};
pub use self::webhook::Webhook;
