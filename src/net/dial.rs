//! Opens a connection to a URL's host, directly or through a proxy, within the request's reach.

use std::io::Write;
use std::net::{IpAddr, SocketAddr};

use url::{Host, Position, Url};

use super::head_reader::read_head;
use super::proxy::{Proxy, basic_credentials};
use super::reach::looks_local;
use super::socket::Tcp;
use super::task::Task;
use super::tls::Stream;
use super::{Failure, Reach};

/// What is known of the server at the far end.
#[derive(Clone, Copy)]
pub(super) struct Peer {
    pub address: Option<IpAddr>,
    /// The reach that a request must have to talk to it: `Any` if it may be private.
    pub needs: Reach,
    /// The reach that its pages get: `Any` if it is surely private.
    pub grants: Reach,
}

/// Connects for the running request. A proxy that forwards requests has no single peer.
pub(super) fn dial(task: &Task) -> Result<(Stream, Option<Peer>), Failure> {
    let (client, request) = (&task.trip.client, &task.trip.request);
    let url = &request.url;
    let Some(proxy) = client.routes.proxy_for(url) else {
        let (stream, address) = open(task, url, request.reach)?;
        let reach = client.reach_of(address);
        let peer = Peer {
            address: Some(address),
            needs: reach,
            grants: reach,
        };
        return Ok((stream, Some(peer)));
    };
    // The user named the proxy, so it may be private.
    let opened = open(task, &proxy.url, Reach::Any);
    let (mut stream, _) = opened.map_err(|failure| blame(proxy, failure))?;
    if url.scheme() == "http" {
        return Ok((stream, None));
    }
    let stream = task.within(client.limits.first_byte, || {
        tunnel(&mut stream, proxy, url, &client.user_agent)?;
        stream.secure(&client.tls, &host_of(url)?)
    })?;
    Ok((stream, task.trip.peer.get()))
}

/// Judges a host that a proxy will look up for itself, by what our own name service says of it.
pub(super) fn peer_behind_proxy(task: &Task) -> Result<Peer, Failure> {
    let (client, request) = (&task.trip.client, &task.trip.request);
    let host = host_of(&request.url)?;
    let addresses = client.names.glance(task, &host);
    let reaches = || addresses.iter().map(|&address| client.reach_of(address));
    let by_name = match host {
        Host::Domain(name) if !looks_local(name) => Reach::Public,
        _ => Reach::Any,
    };
    let needs = reaches().max().unwrap_or(by_name);
    if needs > request.reach {
        return Err(Failure::PrivateAddress);
    }
    Ok(Peer {
        address: None,
        needs,
        grants: reaches().min().unwrap_or(by_name),
    })
}

/// Tries each address within `reach` in turn. The address that is checked is the one that is
/// dialled, so a second answer from DNS cannot come between.
pub(super) fn open(task: &Task, url: &Url, reach: Reach) -> Result<(Stream, IpAddr), Failure> {
    let (client, host) = (&task.trip.client, host_of(url)?);
    let port = url.port_or_known_default().unwrap_or_default();
    let mut addresses = client.names.resolve(task, &host, client.limits.look_up)?;
    addresses.retain(|&address| client.reach_of(address) <= reach);
    let mut failure = Failure::PrivateAddress;
    for (index, &address) in addresses.iter().enumerate() {
        let allowed = client.limits.connect_to(index, addresses.len());
        match task.within(allowed, || {
            Tcp::connect(task, SocketAddr::new(address, port))
        }) {
            Ok(tcp) if url.scheme() == "https" => {
                let handshake = || Stream::Plain(tcp).secure(&client.tls, &host);
                return Ok((task.within(client.limits.connect, handshake)?, address));
            }
            Ok(tcp) => return Ok((Stream::Plain(tcp), address)),
            // That this device has no route for IPv6 says little about the host.
            Err(error) if index == 0 || failure == Failure::Unreachable => failure = error.into(),
            Err(_) => {}
        }
    }
    Err(failure)
}

/// Asks the proxy for a tunnel (RFC 9110 section 9.3.6).
fn tunnel(stream: &mut Stream, proxy: &Proxy, url: &Url, agent: &str) -> Result<(), Failure> {
    let port = url.port_or_known_default().unwrap_or_default();
    let target = format!("{}:{port}", host_of(url)?);
    let credentials = basic_credentials(&proxy.url)
        .map(|value| format!("Proxy-Authorization: {value}\r\n"))
        .unwrap_or_default();
    let request = format!(
        "CONNECT {target} HTTP/1.1\r\nHost: {target}\r\nUser-Agent: {agent}\r\n{credentials}\r\n"
    );
    let sent = stream.write_all(request.as_bytes());
    sent.map_err(|error| blame(proxy, error.into()))?;
    // In TLS the client speaks first, so nothing follows the head.
    let (head, _) = read_head(stream, &mut [0; 512]).map_err(|failure| blame(proxy, failure))?;
    match head.status() {
        200..300 => Ok(()),
        status => Err(proxy_refusal(status)),
    }
}

pub(super) fn proxy_refusal(status: u16) -> Failure {
    Failure::Proxy(match status {
        407 => "it wants a name and password that it knows (status 407)".into(),
        _ => format!("it would not connect to the host (status {status})"),
    })
}

fn blame(proxy: &Proxy, failure: Failure) -> Failure {
    let server = &proxy.url[Position::BeforeHost..Position::AfterPort];
    Failure::Proxy(format!("{server}: {failure}"))
}

fn host_of(url: &Url) -> Result<Host<&str>, Failure> {
    url.host().ok_or(Failure::NoSuchHost)
}
