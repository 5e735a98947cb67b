//! The async runtime and the TLS provider that the clients share.

use std::io;
use std::sync::LazyLock;

use tokio::runtime::{Builder, Runtime};

/// The runtime of whatever must go on between calls: a cluster's connections, tunnels, and clouds' credentials.
pub fn shared_runtime() -> Result<&'static Runtime, String> {
    static RUNTIME: LazyLock<io::Result<Runtime>> =
        LazyLock::new(|| Builder::new_multi_thread().worker_threads(2).enable_all().build());
    install_tls();
    RUNTIME.as_ref().map_err(ToString::to_string)
}

pub(crate) fn install_tls() {
    // An error only means that a provider is installed already.
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds without CMake")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}
