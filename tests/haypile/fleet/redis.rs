//! A real `redis-server` on loopback, which keeps nothing on disk.

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::Command;
use std::sync::atomic::{AtomicU8, Ordering::SeqCst};

use crate::user::{Running, wait_until};

pub struct Redis {
    pub address: SocketAddr,
    options: Vec<String>,
    process: Option<Running>,
    folder: tempfile::TempDir,
}

impl Redis {
    pub fn start() -> Self {
        let mut server = Self::stopped();
        server.options = vec!["--port".into(), server.address.port().to_string()];
        server.restart();
        server
    }

    /// A server that speaks only TLS and wants a password, and the certificate to trust.
    pub fn start_secure(password: &str) -> (Self, String) {
        let mut server = Self::stopped();
        let identity =
            rcgen::generate_simple_self_signed([server.address.ip().to_string()]).unwrap();
        let folder = server.folder.path();
        std::fs::write(folder.join("cert.pem"), identity.cert.pem()).unwrap();
        std::fs::write(folder.join("key.pem"), identity.signing_key.serialize_pem()).unwrap();
        let options = format!(
            "--port 0 --tls-port {} --tls-cert-file cert.pem --tls-key-file key.pem \
             --tls-auth-clients no --requirepass {password}",
            server.address.port()
        );
        server.options = options.split(' ').map(String::from).collect();
        server.restart();
        (server, identity.cert.pem())
    }

    /// Each has an address of its own, so that no other test is given its port while it is down.
    fn stopped() -> Self {
        static HOST: AtomicU8 = AtomicU8::new(1);
        let host = std::net::Ipv4Addr::new(127, 0, 4, HOST.fetch_add(1, SeqCst));
        Self {
            address: TcpListener::bind((host, 0)).unwrap().local_addr().unwrap(),
            options: Vec::new(),
            process: None,
            folder: tempfile::tempdir().unwrap(),
        }
    }

    pub fn url(&self) -> String {
        format!("redis://{}", self.address)
    }

    pub fn kill(&mut self) {
        self.process = None;
    }

    pub fn restart(&mut self) {
        let mut command = Command::new("redis-server");
        command.current_dir(self.folder.path()).args(&self.options);
        command.args(["--save", "", "--bind", &self.address.ip().to_string()]);
        self.process = Some(Running::new(&mut command));
        wait_until("the server listens", || {
            TcpStream::connect(self.address).is_ok()
        });
    }

    /// What `redis-cli` prints for a command.
    pub fn ask(&self, words: &[&str]) -> String {
        let mut command = Command::new("redis-cli");
        let output = Running::new(command.args(["-u", &self.url()]).args(words)).finish();
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }
}
