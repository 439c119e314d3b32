//! Accepts connections, each for one request, and ends those that dawdle.

use std::convert::Infallible;
use std::io::{self, Write};
use std::net::IpAddr;
use std::pin::pin;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use hyper::StatusCode;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, timeout};

use super::body::{Outgoing, Room, Share};
use super::{Refusal, Request, Response};
use crate::serve::{Site, pages, routes};

const MAX_CONNECTIONS: usize = 128;
/// So that one client cannot take them all.
const MAX_CONNECTIONS_PER_ADDRESS: usize = 32;
/// Handlers that run at one time.
const WORKERS: usize = 3;
const MAX_HEAD_BYTES: usize = 32 * 1024;
const HEAD_PATIENCE: Duration = Duration::from_secs(10);
const BODY_PATIENCE: Duration = Duration::from_secs(30);
/// A client gets [`BODY_PATIENCE`] to take an answer, and longer for a large one at this rate.
const MIN_BYTES_PER_S: u64 = 16 * 1024;
const TOO_MANY: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\nRetry-After: 5\r\n\
    Content-Length: 22\r\nConnection: close\r\n\r\nToo many connections.\n";

struct Server {
    site: Site,
    room: Room,
    workers: Arc<Semaphore>,
}

/// Serves a site until the process ends. Every change is durable before it is answered, so a
/// signal needs no handling.
pub fn run(listener: std::net::TcpListener, site: Site) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    share_one_heap();
    let server = Arc::new(Server {
        site,
        room: Room::new(),
        workers: Arc::new(Semaphore::new(WORKERS)),
    });
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(WORKERS)
        .build()?;
    runtime.block_on(async { accept(TcpListener::from_std(listener)?, server).await })
}

/// glibc gives each thread a heap, and each would stay as large as the largest job that it has run.
#[allow(unsafe_code)]
fn share_one_heap() {
    // SAFETY: mallopt(3) takes no pointers, and no other thread has started yet.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}

async fn accept(listener: TcpListener, server: Arc<Server>) -> io::Result<()> {
    let mut open: Vec<Weak<IpAddr>> = Vec::new();
    loop {
        let Ok((stream, client)) = listener.accept().await else {
            // The client has left already, or the system is out of files for now.
            sleep(Duration::from_millis(100)).await;
            continue;
        };
        open.retain(|address| address.strong_count() > 0);
        let addresses = open.iter().filter_map(Weak::upgrade);
        let own = addresses.filter(|known| **known == client.ip()).count();
        if open.len() >= MAX_CONNECTIONS || own >= MAX_CONNECTIONS_PER_ADDRESS {
            let sent = stream.into_std().and_then(|mut out| out.write(TOO_MANY));
            sent.ok();
            continue;
        }
        let (place, server) = (Arc::new(client.ip()), Arc::clone(&server));
        open.push(Arc::downgrade(&place));
        tokio::spawn(async move {
            converse(stream, &server).await;
            drop(place);
        });
    }
}

async fn converse(stream: TcpStream, server: &Arc<Server>) {
    let deadline = Mutex::new(None);
    let deadline = || deadline.lock().unwrap_or_else(PoisonError::into_inner);
    let service = service_fn(|request| async {
        let (response, share) = answer(server, request).await;
        let response = response.with_defaults();
        let sending = Duration::from_secs(response.content.bytes() / MIN_BYTES_PER_S);
        *deadline() = Some(Instant::now() + BODY_PATIENCE + sending);
        let mut sent = hyper::Response::new(Outgoing::new(response.content, share));
        (*sent.status_mut(), *sent.headers_mut()) = (response.status, response.headers);
        Ok::<_, Infallible>(sent)
    });
    let mut connection = pin!(
        http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(HEAD_PATIENCE)
            .max_header_size(MAX_HEAD_BYTES)
            .max_buf_size(2 * MAX_HEAD_BYTES)
            .keep_alive(false)
            .serve_connection(TokioIo::new(stream), service)
    );
    while timeout(HEAD_PATIENCE, &mut connection).await.is_err() {
        if deadline().is_some_and(|end| end < Instant::now()) {
            return;
        }
    }
}

async fn answer(server: &Arc<Server>, request: hyper::Request<Incoming>) -> (Response, Share) {
    let accepted = request.headers().get("accept");
    let is_browser = accepted.is_some_and(|types| types.as_bytes().starts_with(b"text/html"));
    let handled = handle(server, request).await.and_then(|response| {
        let share = server.room.share_for(&response.content)?;
        Ok((response, share))
    });
    handled.unwrap_or_else(|refusal| match is_browser {
        true => (pages::refusal(&refusal), Share::default()),
        false => (refusal.into(), Share::default()),
    })
}

async fn handle(
    server: &Arc<Server>,
    request: hyper::Request<Incoming>,
) -> Result<Response, Refusal> {
    let (head, body) = request.into_parts();
    let (route, rest) = routes::find(&head.method, head.uri.path())?;
    let mut request = Request::new(&head, rest)?;
    server.site.guard.admit(route.audience, &request)?;
    let late = |_| Refusal::new(StatusCode::REQUEST_TIMEOUT, "The body came too slowly.");
    let received = timeout(
        BODY_PATIENCE,
        server.room.receive(body, route.max_body_bytes),
    );
    let (body, share) = received.await.map_err(late)??;
    request.body = body;
    // A request whose client leaves while it waits here is never worked on.
    let worker = Arc::clone(&server.workers).acquire_owned().await;
    let server = Arc::clone(server);
    let work = tokio::task::spawn_blocking(move || {
        let _held = (worker, share);
        (route.handler)(&server.site, &request)
    });
    Ok(work.await.map_err(anyhow::Error::from)??)
}
