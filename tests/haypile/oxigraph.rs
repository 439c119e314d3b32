//! A real SPARQL endpoint on loopback.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::Command;
use std::sync::atomic::{AtomicU8, Ordering::SeqCst};

use crate::user::{Running, wait_until};

pub struct Oxigraph {
    address: SocketAddr,
    _server: Running,
}

impl Oxigraph {
    pub fn start() -> Self {
        // No other test listens on its address, so the port stays free.
        static HOST: AtomicU8 = AtomicU8::new(7);
        let host = format!("127.0.7.{}:0", HOST.fetch_add(1, SeqCst));
        let address = TcpListener::bind(host).unwrap().local_addr().unwrap();
        let words = ["serve", "--bind", &address.to_string()];
        let _server = Running::new(Command::new("oxigraph").args(words));
        wait_until("Oxigraph listens", || TcpStream::connect(address).is_ok());
        Self { address, _server }
    }

    pub fn endpoint(&self) -> String {
        format!("http://{}/query", self.address)
    }

    pub fn update(&self, update: &str) {
        let (mut wire, mut reply) = (TcpStream::connect(self.address).unwrap(), String::new());
        let head = format!(
            "Host: {}\r\nConnection: close\r\nContent-Type: application/sparql-update",
            self.address
        );
        write!(
            wire,
            "POST /update HTTP/1.1\r\n{head}\r\nContent-Length: {}\r\n\r\n{update}",
            update.len()
        )
        .unwrap();
        wire.read_to_string(&mut reply).unwrap();
        assert!(reply.starts_with("HTTP/1.1 204"), "{reply}");
    }
}
