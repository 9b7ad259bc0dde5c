//! Reads a client's first TLS message, the ClientHello, and keeps its bytes. The proxy can then still choose between
//! answering it and passing it on to the real host.

use rustls::server::{Accepted, Acceptor};
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::tls::HTTP_1;

/// This is far above the size of any real ClientHello.
const HELLO_LIMIT: usize = 128 << 10;

pub struct Hello {
    /// All that was read.
    pub bytes: Vec<u8>,
    /// The parsed ClientHello. `None` if the bytes are not TLS that rustls understands, or exceed `HELLO_LIMIT`.
    pub accepted: Option<Accepted>,
}

impl Hello {
    /// `None` if the client left first.
    pub async fn read(client: &mut (impl AsyncRead + Unpin)) -> Option<Self> {
        let mut acceptor = Acceptor::default();
        let mut bytes = Vec::with_capacity(4096);
        // The acceptor has been given this many of the bytes.
        let mut taken = 0;
        while bytes.len() < HELLO_LIMIT {
            if taken == bytes.len() {
                let length = client.read_buf(&mut bytes).await.ok()?;
                if length == 0 {
                    return None;
                }
            }
            let Ok(length @ 1..) = acceptor.read_tls(&mut &bytes[taken..]) else {
                break;
            };
            taken += length;
            match acceptor.accept() {
                // The ClientHello is not complete yet.
                Ok(None) => {}
                Ok(accepted) => return Some(Self { bytes, accepted }),
                Err(_) => break,
            }
        }
        Some(Self {
            bytes,
            accepted: None,
        })
    }
}

/// Whether the client can speak HTTP/1.1, which is all that the gateway serves. A client that names no protocol is
/// taken to. gRPC offers HTTP/2 alone.
pub fn speaks_http_1(accepted: &Accepted) -> bool {
    accepted
        .client_hello()
        .alpn()
        .is_none_or(|mut offered| offered.any(|protocol| protocol == HTTP_1))
}
