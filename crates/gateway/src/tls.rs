//! The TLS settings with which the gateway, the local server that relays the guarded command's model requests, calls
//! providers. It trusts the same certificate authorities that the command's HTTP clients were told to trust, so that a
//! call which works without the guard also works through it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};
use rustls_platform_verifier::Verifier;

use guard_base::say;

pub(crate) const HTTP_1: &[u8] = b"http/1.1";

/// The variables by which clients are told what to trust. Each names a file of certificates, or a folder of them.
pub const AUTHORITY_VARIABLES: [&str; 7] = [
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "SSL_CERT_FILE",
    "DENO_CERT",
    "HTTPLIB2_CA_CERTS",
    "PIP_CERT",
];

/// The system's authorities, read once because that takes milliseconds. They are needed here, and for the file of
/// certificates that the guard gives the command's clients.
pub static SYSTEM_AUTHORITIES: LazyLock<Vec<CertificateDer<'static>>> = LazyLock::new(|| {
    rustls_native_certs::load_native_certs()
        .certs
        .into_iter()
        .chain(displaced())
        .collect()
});

/// Has another thread read `SYSTEM_AUTHORITIES` while this one goes on. Only on Linux does every gateway need them.
pub fn read_system_authorities_ahead() {
    if cfg!(target_os = "linux") {
        // If no thread can be started, they are read when they are first needed.
        let _ = std::thread::Builder::new().spawn(|| LazyLock::force(&SYSTEM_AUTHORITIES));
    }
}

/// Settings that trust the system's authorities and those in `paths`. What cannot be read there is passed over, as the
/// clients do.
pub(crate) fn config(paths: &[PathBuf]) -> Result<ClientConfig> {
    let mut own: Vec<CertificateDer> = paths.iter().flat_map(|path| certificates(path)).collect();
    own.retain(is_usable_authority);
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let system = system_verifier(&own, provider.clone()).with_context(|| say!("no-https"))?;
    let mut config = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(WithSelfSigned { system, own }))
        .with_no_client_auth();
    config.alpn_protocols = vec![b"h2".to_vec(), HTTP_1.to_vec()];
    Ok(config)
}

/// Linux has only a list of authorities, while the other systems check a certificate themselves.
fn system_verifier(
    own: &[CertificateDer<'static>],
    provider: Arc<CryptoProvider>,
) -> Result<Arc<dyn ServerCertVerifier>> {
    if !cfg!(target_os = "linux") {
        let extra_roots = [own, &displaced()].concat();
        // Windows sets up a second verifier for extra roots, even for none, and that can fail where its own works.
        let verifier = if extra_roots.is_empty() {
            Verifier::new(provider)?
        } else {
            Verifier::new_with_extra_roots(extra_roots, provider)?
        };
        return Ok(Arc::new(verifier));
    }
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(own.iter().chain(SYSTEM_AUTHORITIES.iter()).cloned());
    Ok(WebPkiServerVerifier::builder_with_provider(roots.into(), provider).build()?)
}

/// The system's authorities, where `SSL_CERT_FILE` or `SSL_CERT_DIR` hides them from rustls. Most clients ignore those
/// variables, and still trust the system's.
fn displaced() -> Vec<CertificateDer<'static>> {
    if !openssl_probe::has_ssl_cert_env_vars() {
        return Vec::new();
    }
    openssl_probe::candidate_cert_dirs()
        .flat_map(|folder| rustls_native_certs::load_certs_from_paths(None, Some(folder)).certs)
        .filter(is_usable_authority)
        .collect()
}

fn is_usable_authority(certificate: &CertificateDer) -> bool {
    RootCertStore::empty().add(certificate.clone()).is_ok()
}

/// The certificates in the PEM file at `path`, or in the files of that folder.
pub fn certificates(path: &Path) -> Vec<CertificateDer<'static>> {
    let mut files = match path.read_dir() {
        Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
        Err(_) => vec![path.to_owned()],
    };
    files.retain(|file| file.is_file());
    let mut certificates = Vec::new();
    for file in files {
        if let Ok(blocks) = CertificateDer::pem_file_iter(file) {
            certificates.extend(blocks.map_while(Result::ok));
        }
    }
    certificates
}

/// A verifier that also accepts a server whose own certificate the user has named as trusted. `openssl req -x509` marks
/// such a certificate as an authority. OpenSSL's clients accept that from a server, and rustls does not.
#[derive(Debug)]
struct WithSelfSigned {
    system: Arc<dyn ServerCertVerifier>,
    /// The certificates that the user has named as trusted.
    own: Vec<CertificateDer<'static>>,
}

impl ServerCertVerifier for WithSelfSigned {
    fn verify_server_cert(
        &self,
        server: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self
            .system
            .verify_server_cert(server, chain, name, ocsp, now)
        {
            // This is the error for a server whose certificate is marked as an authority. Dates are checked before that
            // mark, and have errors of their own, so only the name is left to check.
            Err(Error::InvalidCertificate(CertificateError::Other(_)))
                if self.own.contains(server) =>
            {
                verify_server_name(&ParsedCertificate::try_from(server)?, name)
                    .map(|()| ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        server: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.system
            .verify_tls12_signature(message, server, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        server: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.system
            .verify_tls13_signature(message, server, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.system.supported_verify_schemes()
    }
}
