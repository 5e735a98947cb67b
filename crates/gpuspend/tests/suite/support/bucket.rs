//! A real MinIO on loopback, with static keys and one bucket.

use base64::prelude::{BASE64_STANDARD, Engine};
use object_store::aws::{AwsAuthorizer, AwsCredential};
use object_store::client::HttpRequestBody;
use reqwest::blocking::Client;
use tempfile::TempDir;

use super::prometheus::client;
use super::server::{Server, free_port};

pub const KEYS: [(&str, &str); 2] = [("AWS_ACCESS_KEY_ID", "tester"), ("AWS_SECRET_ACCESS_KEY", "not-a-secret")];

pub struct Minio {
    pub url: String,
    client: Client,
    _server: Server,
    scratch: TempDir,
}

impl Minio {
    /// It has the bucket `models`.
    pub fn start() -> Self {
        let (folder, port) = (TempDir::new().unwrap(), free_port());
        let variables = [
            ("MINIO_ROOT_USER", KEYS[0].1),
            ("MINIO_ROOT_PASSWORD", KEYS[1].1),
            ("MINIO_BROWSER", "off"),
            ("MINIO_UPDATE", "off"),
            ("HOME", folder.path().to_str().unwrap()),
        ];
        let mut server = Server::start_with(
            "minio",
            &format!("server data --quiet --address 127.0.0.1:{port}"),
            folder.path(),
            &variables,
        );
        let url = format!("http://127.0.0.1:{port}");
        server.wait_for(|_| {
            client()
                .get(format!("{url}/minio/health/cluster"))
                .send()
                .ok()
                .filter(|response| response.status().is_success())
        });
        let minio = Self { url, client: client(), _server: server, scratch: folder };
        minio.put("", Vec::new());
        minio
    }

    /// Where it keeps the bucket.
    pub fn folder(&self) -> std::path::PathBuf {
        self.scratch.path().join("data/models")
    }

    /// `target` follows the bucket's name in the URL.
    pub fn put(&self, target: &str, body: Vec<u8>) {
        let checksum = crc_fast::checksum(crc_fast::CrcAlgorithm::Crc32IsoHdlc, &body) as u32;
        let request = http::Request::put(format!("{}/models{target}", self.url))
            .header("x-amz-checksum-crc32", BASE64_STANDARD.encode(checksum.to_be_bytes()));
        let mut request = request.body(HttpRequestBody::from(body.clone())).unwrap();
        let keys = AwsCredential { key_id: KEYS[0].1.to_owned(), secret_key: KEYS[1].1.to_owned(), token: None };
        AwsAuthorizer::new(&keys, "s3", "us-east-1").try_authorize(&mut request, None).unwrap();
        let response =
            self.client.put(request.uri().to_string()).headers(request.headers().clone()).body(body).send().unwrap();
        assert!(response.status().is_success(), "{}", response.text().unwrap());
    }
}
