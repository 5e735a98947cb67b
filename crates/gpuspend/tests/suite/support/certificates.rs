//! A private authority, with a certificate for a server on loopback and one for a client.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

/// Each is in PEM.
pub struct Certificates {
    pub authority: String,
    pub server: (String, String),
    /// The user `carol`, of the group `system:masters`.
    pub client: (String, String),
}

pub static CERTIFICATES: LazyLock<Certificates> = LazyLock::new(|| {
    let named = |name: &str| {
        let mut params = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
        params.distinguished_name.push(DnType::CommonName, name);
        params.distinguished_name.push(DnType::OrganizationName, "system:masters");
        params
    };
    let mut params = named("authority");
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let authority = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
    let issued = |name| {
        let key = KeyPair::generate().unwrap();
        (named(name).signed_by(&key, &authority).unwrap().pem(), key.serialize_pem())
    };
    Certificates { authority: authority.pem(), server: issued("server"), client: issued("carol") }
});

/// Writes `ca.crt`, `server.crt`, `server.key`, `client.crt` and `client.key`.
pub fn write_certificates(folder: &Path) {
    let Certificates { authority, server, client } = &*CERTIFICATES;
    let files = [
        ("ca.crt", authority),
        ("server.crt", &server.0),
        ("server.key", &server.1),
        ("client.crt", &client.0),
        ("client.key", &client.1),
    ];
    files.into_iter().for_each(|(name, pem)| fs::write(folder.join(name), pem).unwrap());
}
