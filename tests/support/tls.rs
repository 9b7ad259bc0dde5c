//! Certificates for stand-ins that speak TLS.

use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair, KeyUsagePurpose};
use rustls::pki_types::PrivateKeyDer;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

pub const HOSTS: [&str; 15] = [
    "127.0.0.1",
    "127.0.0.2",
    "api.openai.com",
    "api.anthropic.com",
    "api.deepseek.com",
    "api.groq.com",
    "api.kimi.com",
    "api.minimax.io",
    "ark.cn-beijing.volces.com",
    "own.openai.azure.com",
    "us-central1-aiplatform.googleapis.com",
    "api.mistral.ai",
    "generativelanguage.googleapis.com",
    "other.example",
    "third.example",
];

pub struct Identity {
    pub acceptor: TlsAcceptor,
    /// What a client has to trust, as PEM.
    pub authority: String,
}

impl Identity {
    /// For all of `HOSTS`, from an authority of its own.
    pub fn new() -> Self {
        let root = authority(&[]);
        let root_key = KeyPair::generate().unwrap();
        let pem = root.self_signed(&root_key).unwrap().pem();
        let mut server = CertificateParams::new(HOSTS.map(str::to_owned)).unwrap();
        let key = KeyPair::generate().unwrap();
        server.use_authority_key_identifier_extension = true;
        Self::of(
            &server
                .signed_by(&key, &Issuer::new(root, root_key))
                .unwrap(),
            &key,
            pem,
        )
    }

    /// As `openssl req -x509` makes one: the server's certificate is its own authority.
    pub fn self_signed(host: &str, last_year: i32) -> Self {
        let mut params = authority(&[host]);
        let key = KeyPair::generate().unwrap();
        params.not_after = rcgen::date_time_ymd(last_year, 1, 1);
        let certificate = params.self_signed(&key).unwrap();
        Self::of(&certificate, &key, certificate.pem())
    }

    /// Agrees on HTTP/2, as a gRPC server does.
    pub fn for_http_2(self) -> Self {
        let mut config = rustls::ServerConfig::clone(self.acceptor.config());
        config.alpn_protocols = vec![b"h2".to_vec()];
        Self {
            acceptor: Arc::new(config).into(),
            ..self
        }
    }

    fn of(certificate: &rcgen::Certificate, key: &KeyPair, authority: String) -> Self {
        let key = PrivateKeyDer::try_from(key.serialize_der()).unwrap();
        let config = rustls::ServerConfig::builder_with_provider(
            rustls::crypto::aws_lc_rs::default_provider().into(),
        );
        let config = config
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth();
        let config = config
            .with_single_cert(vec![certificate.der().clone()], key)
            .unwrap();
        Self {
            acceptor: Arc::new(config).into(),
            authority,
        }
    }
}

fn authority(hosts: &[&str]) -> CertificateParams {
    let mut params = CertificateParams::new(
        hosts
            .iter()
            .map(|host| host.to_string())
            .collect::<Vec<_>>(),
    )
    .unwrap();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.key_usages = vec![
        KeyUsagePurpose::KeyCertSign,
        KeyUsagePurpose::DigitalSignature,
    ];
    params
        .distinguished_name
        .push(DnType::CommonName, "A test's authority");
    params
}

/// First grants a `CONNECT`, if one comes.
pub async fn handshake(tls: &TlsAcceptor, mut socket: TcpStream) -> Option<TlsStream<TcpStream>> {
    let mut first = [0];
    socket.peek(&mut first).await.ok()?;
    if first == *b"C" {
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") {
            head.push(socket.read_u8().await.ok()?);
        }
        socket.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.ok()?;
    }
    tls.accept(socket).await.ok()
}
