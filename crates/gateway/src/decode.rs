//! Decompresses a provider's reply so that the gateway can read it. This works on a copy: the client gets the bytes as
//! they came.

use std::io::{self, Write};
use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderMap, header};

use guard_base::lock::Lock;

/// The largest request or reply that is held whole. Gemini takes inline data up to 100 MB.
pub const BODY_LIMIT: usize = 128 << 20;

/// Decompresses one body, chunk by chunk.
pub struct Decoder {
    /// `None` if the body is not compressed.
    codec: Option<Box<dyn Write + Send>>,
    output: Sink,
}

/// The buffer that a codec writes to. It is shared, because the codec owns its writer.
#[derive(Clone, Default)]
struct Sink(Arc<Lock<Vec<u8>>>);

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut output = self.0.get();
        if output.len() + bytes.len() > BODY_LIMIT {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        output.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Decoder {
    pub fn new(headers: &HeaderMap) -> io::Result<Self> {
        let output = Sink::default();
        let sink = output.clone();
        let encoding = headers
            .get(header::CONTENT_ENCODING)
            .map(|name| name.as_bytes().to_ascii_lowercase());
        let codec: Option<Box<dyn Write + Send>> = match encoding.as_deref() {
            None | Some(b"identity" | b"") => None,
            Some(b"gzip" | b"x-gzip") => Some(Box::new(flate2::write::MultiGzDecoder::new(sink))),
            Some(b"deflate") => Some(Box::new(flate2::write::ZlibDecoder::new(sink))),
            Some(b"br") => Some(Box::new(brotli_decompressor::DecompressorWriter::new(
                sink,
                // This is the size of the decoder's buffer.
                16 * 1024,
            ))),
            Some(b"zstd") => Some(Box::new(zstd::stream::write::Decoder::new(sink)?)),
            Some(_) => return Err(io::ErrorKind::Unsupported.into()),
        };
        Ok(Self { codec, output })
    }

    /// Takes the next chunk, and gives the bytes that could be decoded so far.
    pub fn push(&mut self, encoded: &Bytes) -> io::Result<Bytes> {
        let Some(codec) = &mut self.codec else {
            return Ok(encoded.clone());
        };
        codec.write_all(encoded)?;
        codec.flush()?;
        Ok(std::mem::take(&mut *self.output.0.get()).into())
    }
}

/// Decodes a complete body.
pub fn whole(headers: &HeaderMap, body: &Bytes) -> io::Result<Bytes> {
    Decoder::new(headers)?.push(body)
}

/// Whether the body itself is broken, so that the client could not decode it either. That is not so for an encoding
/// that the gateway does not know or a body over `BODY_LIMIT`, which the client may well be able to read.
pub fn is_damage(error: &io::Error) -> bool {
    !matches!(
        error.kind(),
        io::ErrorKind::Unsupported | io::ErrorKind::FileTooLarge
    )
}
