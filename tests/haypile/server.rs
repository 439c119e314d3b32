//! A web server on loopback for tests: a thread per connection, keep-alive, and TLS if wanted.

// Several test binaries include this file, and none uses all of it.
#![allow(dead_code)]

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{IpAddr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, Weak};
use std::thread::{self, JoinHandle};
use std::time::Instant;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::PrivateKeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

/// A request as the server saw it.
#[derive(Clone, Debug)]
pub struct Request {
    pub time: Instant,
    pub method: String,
    /// The target as sent, with its query.
    pub path: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    /// Which of the server's connections it came on, from 0.
    pub connection: usize,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.headers.iter();
        let (_, value) = headers.find(|(other, _)| other.eq_ignore_ascii_case(name))?;
        Some(value)
    }
}

/// The server's end of a connection.
pub trait Wire: Read + Write {}

impl<T: Read + Write> Wire for T {}

type Script = Box<dyn FnOnce(&mut dyn Wire) -> io::Result<()>>;

/// What to answer.
pub struct Response {
    head: Vec<u8>,
    body: Vec<u8>,
    script: Option<Script>,
    closes: bool,
}

impl Response {
    /// An empty reply. `Content-Length` is added when it is sent.
    pub fn status(status: u16) -> Self {
        Self {
            head: format!("HTTP/1.1 {status} Status\r\n").into(),
            body: Vec::new(),
            script: None,
            closes: false,
        }
    }

    pub fn ok(content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self::status(200)
            .header("Content-Type", content_type)
            .body(body)
    }

    pub fn html(body: impl Into<Vec<u8>>) -> Self {
        Self::ok("text/html; charset=utf-8", body)
    }

    pub fn text(body: impl Into<Vec<u8>>) -> Self {
        Self::ok("text/plain; charset=utf-8", body)
    }

    pub fn redirect(status: u16, location: impl AsRef<[u8]>) -> Self {
        Self::status(status).header("Location", location)
    }

    /// Exactly these bytes, after which the connection closes.
    pub fn raw(bytes: impl Into<Vec<u8>>) -> Self {
        let bytes = bytes.into();
        Self::stream(move |wire| wire.write_all(&bytes))
    }

    /// Whatever `script` writes, after which the connection closes.
    pub fn stream(script: impl FnOnce(&mut dyn Wire) -> io::Result<()> + 'static) -> Self {
        Self {
            script: Some(Box::new(script)),
            closes: true,
            ..Self::status(200)
        }
    }

    pub fn header(mut self, name: &str, value: impl AsRef<[u8]>) -> Self {
        self.head
            .extend([name.as_bytes(), b": ", value.as_ref(), b"\r\n"].concat());
        self
    }

    pub fn body(mut self, body: impl Into<Vec<u8>>) -> Self {
        self.body = body.into();
        self
    }

    /// Leaves the connection open after a raw or streamed reply.
    pub fn keep_open(mut self) -> Self {
        self.closes = false;
        self
    }

    /// Closes the connection after the reply, without warning.
    pub fn then_close(mut self) -> Self {
        self.closes = true;
        self
    }

    fn send(self, wire: &mut dyn Wire) -> io::Result<()> {
        match self.script {
            Some(script) => script(wire)?,
            None => {
                let length = format!("Content-Length: {}\r\n\r\n", self.body.len());
                wire.write_all(&[self.head, length.into(), self.body].concat())?;
            }
        }
        wire.flush()
    }
}

/// A certificate authority made up for one test.
pub struct Authority(CertifiedIssuer<'static, KeyPair>);

/// A server's certificate and key.
pub type Identity = Arc<ServerConfig>;

impl Authority {
    pub fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "Tests");
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    /// What a client must trust.
    pub fn pem(&self) -> String {
        self.0.pem()
    }

    /// An identity for these host names or addresses.
    pub fn certify(&self, names: &[&str]) -> Identity {
        self.certify_for_years(names, 1975, 4000)
    }

    pub fn certify_for_years(&self, names: &[&str], from: i32, until: i32) -> Identity {
        let names: Vec<String> = names.iter().map(|&name| name.into()).collect();
        let mut params = CertificateParams::new(names).unwrap();
        params.not_before = rcgen::date_time_ymd(from, 1, 1);
        params.not_after = rcgen::date_time_ymd(until, 1, 1);
        let key = KeyPair::generate().unwrap();
        let chain = vec![params.signed_by(&key, &self.0).unwrap().der().clone()];
        let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
        #[allow(deprecated)]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth();
        Arc::new(config.with_single_cert(chain, key).unwrap())
    }
}

/// Serves until it is stopped or dropped.
pub struct Server {
    address: SocketAddr,
    shared: Arc<Shared>,
    listening: Option<JoinHandle<TcpStream>>,
    /// While the server is stopped, a connection that keeps its port from being given away.
    placeholder: Option<(TcpStream, TcpStream)>,
}

struct Shared {
    handler: Box<dyn Fn(&Request) -> Response + Send + Sync>,
    identity: Option<Identity>,
    log: Mutex<Vec<Request>>,
    sockets: Mutex<Vec<Weak<TcpStream>>>,
    connections: AtomicUsize,
    is_stopping: AtomicBool,
}

impl Server {
    /// Serves on a free port of 127.0.0.1.
    pub fn start(handler: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        Self::start_on("127.0.0.1", handler)
    }

    /// Serves on any loopback address: on a free port, unless `ip` ends in one.
    pub fn start_on(
        ip: &str,
        handler: impl Fn(&Request) -> Response + Send + Sync + 'static,
    ) -> Self {
        Self::launch(ip, None, Box::new(handler))
    }

    /// Serves HTTPS on a free port of any loopback address.
    pub fn start_tls(
        ip: &str,
        identity: Identity,
        handler: impl Fn(&Request) -> Response + Send + Sync + 'static,
    ) -> Self {
        Self::launch(ip, Some(identity), Box::new(handler))
    }

    fn launch(
        ip: &str,
        identity: Option<Identity>,
        handler: Box<dyn Fn(&Request) -> Response + Send + Sync>,
    ) -> Self {
        let on_free_port = |_| (ip.parse::<IpAddr>().unwrap(), 0).into();
        let address: SocketAddr = ip.parse().unwrap_or_else(on_free_port);
        assert!(address.ip().is_loopback(), "tests stay on loopback");
        let mut server = Self {
            address,
            shared: Arc::new(Shared {
                handler,
                identity,
                log: Mutex::default(),
                sockets: Mutex::default(),
                connections: AtomicUsize::new(0),
                is_stopping: AtomicBool::new(false),
            }),
            listening: None,
            placeholder: None,
        };
        server.restart();
        server
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The URL of `path`, which starts with a slash.
    pub fn url(&self, path: &str) -> String {
        format!("{}://{}{path}", self.scheme(), self.address)
    }

    /// The same under a host name, for a client whose resolver knows it.
    pub fn url_as(&self, host: &str, path: &str) -> String {
        format!("{}://{host}:{}{path}", self.scheme(), self.address.port())
    }

    /// Every request so far, in the order of arrival.
    pub fn log(&self) -> Vec<Request> {
        self.shared.log.lock().unwrap().clone()
    }

    pub fn paths(&self) -> Vec<String> {
        self.log().into_iter().map(|request| request.path).collect()
    }

    /// The number of connections accepted so far.
    pub fn connections(&self) -> usize {
        self.shared.connections.load(SeqCst)
    }

    /// The number of connections that neither side has closed.
    pub fn open_connections(&self) -> usize {
        let sockets = self.shared.sockets.lock().unwrap();
        sockets.iter().filter(|it| it.strong_count() > 0).count()
    }

    /// Closes every connection and refuses new ones.
    pub fn stop(&mut self) {
        let Some(listening) = self.listening.take() else {
            return;
        };
        self.shared.is_stopping.store(true, SeqCst);
        // If a client woke the listener first, this is refused, and the client's socket will do.
        let knock = TcpStream::connect(self.address).ok();
        let answered = listening.join().unwrap();
        if knock.as_ref().and_then(|it| it.local_addr().ok()) != answered.peer_addr().ok() {
            answered.shutdown(Shutdown::Both).ok();
        }
        self.placeholder = knock.map(|knock| (knock, answered));
        for socket in self.shared.sockets.lock().unwrap().drain(..) {
            socket.upgrade().map(|it| it.shutdown(Shutdown::Both));
        }
    }

    /// Serves again on the same port.
    pub fn restart(&mut self) {
        self.stop();
        let listener = TcpListener::bind(self.address).unwrap();
        self.address = listener.local_addr().unwrap();
        self.placeholder = None;
        self.shared.is_stopping.store(false, SeqCst);
        let shared = self.shared.clone();
        self.listening = Some(thread::spawn(move || shared.listen(&listener)));
    }

    fn scheme(&self) -> &str {
        self.shared.identity.as_ref().map_or("http", |_| "https")
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop();
    }
}

impl Shared {
    /// Gives the connection that woke it to stop.
    fn listen(self: Arc<Self>, listener: &TcpListener) -> TcpStream {
        loop {
            let (socket, _) = listener.accept().unwrap();
            if self.is_stopping.load(SeqCst) {
                return socket;
            }
            let socket = Arc::new(socket);
            let mut sockets = self.sockets.lock().unwrap();
            sockets.retain(|other| other.strong_count() > 0);
            sockets.push(Arc::downgrade(&socket));
            let (shared, number) = (self.clone(), self.connections.fetch_add(1, SeqCst));
            thread::spawn(move || shared.accept(&socket, number));
        }
    }

    fn accept(&self, socket: &TcpStream, number: usize) -> io::Result<()> {
        socket.set_nodelay(true)?;
        let Some(identity) = &self.identity else {
            return self.converse(socket, number);
        };
        let tls = ServerConnection::new(identity.clone()).unwrap();
        self.converse(StreamOwned::new(tls, socket), number)
    }

    fn converse(&self, wire: impl Wire, connection: usize) -> io::Result<()> {
        let mut wire = BufReader::new(wire);
        while let Some(request) = read_request(&mut wire, connection) {
            self.log.lock().unwrap().push(request.clone());
            let response = (self.handler)(&request);
            let closes = response.closes;
            response.send(wire.get_mut())?;
            if closes {
                break;
            }
        }
        Ok(())
    }
}

fn read_request(mut wire: impl BufRead, connection: usize) -> Option<Request> {
    let mut lines = wire.by_ref().lines();
    let first = lines.next()?.ok()?;
    let mut words = first.split(' ');
    let mut request = Request {
        time: Instant::now(),
        method: words.next()?.into(),
        path: words.next()?.into(),
        headers: Vec::new(),
        body: Vec::new(),
        connection,
    };
    while let Some((name, value)) = lines.next()?.ok()?.split_once(':') {
        request.headers.push((name.into(), value.trim().into()));
    }
    let length = request.header("content-length").map(str::parse);
    request.body = vec![0; length.unwrap_or(Ok(0)).ok()?];
    wire.read_exact(&mut request.body).ok()?;
    Some(request)
}
