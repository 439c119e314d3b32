//! TLS, by rustls and ring. Nothing here can relax a certificate check.

use std::io::{self, ErrorKind, IoSlice, Read, Write};
use std::sync::Arc;

use anyhow::{Context, ensure};
use rustls::client::Resumption;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use url::Host;

use super::Failure;
use super::socket::Tcp;
use super::task::Task;

/// Each holds a certificate chain. rustls allots eight to a server.
const RESUMABLE_SESSIONS: usize = 64;

/// Trusts Mozilla's roots and any certificates in `extra_roots_pem`.
pub(super) fn client_config(extra_roots_pem: &[u8]) -> anyhow::Result<Arc<ClientConfig>> {
    let mut roots = RootCertStore {
        roots: webpki_roots::TLS_SERVER_ROOTS.to_vec(),
    };
    let (pem, ..) = encoding_rs::UTF_8.decode(extra_roots_pem);
    let extra: Vec<_> = CertificateDer::pem_slice_iter(pem.as_bytes())
        .collect::<Result<_, _>>()
        .context("the extra root certificates are not valid PEM")?;
    // System bundles hold a few ancient certificates that webpki cannot read.
    let (added, _) = roots.add_parsable_certificates(extra);
    ensure!(
        added > 0 || extra_roots_pem.is_empty(),
        "the extra root certificates hold no usable \"BEGIN CERTIFICATE\" block"
    );
    // rustls frowns on ring for lacking post-quantum key exchange. We fetch public pages, and ring
    // is the smaller and the easier to cross-compile.
    #[allow(deprecated)]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let mut config = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    config.resumption = Resumption::in_memory_sessions(RESUMABLE_SESSIONS);
    Ok(Arc::new(config))
}

/// A connection under any number of layers of TLS: two, through a proxy that itself speaks it.
pub(super) enum Stream {
    Plain(Tcp),
    Secure(Box<StreamOwned<ClientConnection, Stream>>),
}

impl Stream {
    /// Shakes hands with `host`.
    pub fn secure(
        mut self,
        config: &Arc<ClientConfig>,
        host: &Host<&str>,
    ) -> Result<Self, Failure> {
        let name = match *host {
            Host::Domain(name) => ServerName::try_from(name.trim_end_matches('.').to_owned())
                .map_err(|_| Failure::Tls("no certificate can have this host name".into()))?,
            Host::Ipv4(address) => address.into(),
            Host::Ipv6(address) => address.into(),
        };
        let mut tls = ClientConnection::new(config.clone(), name)
            .map_err(|error| Failure::from_tls(&error))?;
        self.tcp().send_at_once()?;
        while tls.is_handshaking() {
            tls.complete_io(&mut self)?;
        }
        Ok(Self::Secure(Box::new(StreamOwned::new(tls, self))))
    }

    /// Whether an idle connection has neither unread bytes nor a hang-up. Never suspends.
    pub fn is_quiet(&mut self, task: &Task) -> bool {
        match self {
            Self::Plain(tcp) => tcp.is_quiet(task),
            Self::Secure(tls) => tls.conn.wants_read() && tls.sock.is_quiet(task),
        }
    }

    pub fn tcp(&self) -> &Tcp {
        match self {
            Self::Plain(tcp) => tcp,
            Self::Secure(tls) => tls.sock.tcp(),
        }
    }

    fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Plain(tcp) => tcp,
            Self::Secure(tls) => tls,
        }
    }
}

impl Read for Stream {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Plain(tcp) => tcp.read(into),
            // Many servers close without saying so. HTTP's framing still tells a short body.
            Self::Secure(tls) => match tls.read(into) {
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => Ok(0),
                result => result,
            },
        }
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer().write(bytes)
    }

    fn write_vectored(&mut self, pieces: &[IoSlice<'_>]) -> io::Result<usize> {
        self.writer().write_vectored(pieces)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}
