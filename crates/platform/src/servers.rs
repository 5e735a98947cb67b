//! The model servers that claim a share of their GPU's memory as they start.

use model::Server;
use objects::MEMORY_FLAGS;

/// One such server.
pub struct ModelServer {
    server: Server,
    /// The flag that sets its share.
    pub memory_flag: &'static str,
    /// Patterns for the names of its gauges of running and of waiting requests.
    pub request_gauges: [&'static str; 2],
    /// Whether the memory that other pods hold on its GPU counts against its share.
    pub counts_neighbours: bool,
}

static SERVERS: [ModelServer; 3] = [
    ModelServer {
        server: Server::Vllm,
        memory_flag: MEMORY_FLAGS[0],
        request_gauges: ["vllm[:_]num_requests_running", "vllm[:_]num_requests_waiting"],
        counts_neighbours: false,
    },
    ModelServer {
        server: Server::Sglang,
        memory_flag: MEMORY_FLAGS[1],
        request_gauges: ["sglang[:_]num_running_reqs", "sglang[:_]num_queue_reqs"],
        counts_neighbours: true,
    },
    ModelServer {
        server: Server::Tgi,
        memory_flag: MEMORY_FLAGS[2],
        request_gauges: ["tgi_batch_current_size", "tgi_queue_size"],
        counts_neighbours: true,
    },
];

impl ModelServer {
    /// The row of `server`. Triton claims no share, and the others that have none set theirs by no flag.
    pub fn of(server: Server) -> Option<&'static Self> {
        Self::all().find(|row| row.server == server)
    }

    pub(crate) fn all() -> impl Iterator<Item = &'static Self> {
        SERVERS.iter()
    }
}
