//! `haypile serve`

use std::io::{self, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use argh::{ArgsInfo, FromArgs};

use super::output::log;
use super::piles;
use crate::serve::{self, Bell, Guard, Site, TOKEN, Token};
use crate::settings::parse_host;

const DEFAULT_PORT: u16 = 8754;
const LOOPBACK: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);

/// Read, search and steer a harvest in a browser.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "serve")]
pub struct Serve {
    /// the folder of the harvest
    #[argh(positional)]
    pile: PathBuf,
    /// where to listen (127.0.0.1:8754, or a free port); any address but loopback asks for the token
    #[argh(option, arg_name = "ADDRESS:PORT", from_str_fn(socket_address))]
    listen: Option<SocketAddr>,
    /// a host name to answer to, such as a proxy's; it asks for the token
    #[argh(option, arg_name = "HOST")]
    name: Vec<String>,
    /// ask for the token in this file, made if missing (PILE/serve.token)
    #[argh(option, arg_name = "FILE")]
    token_file: Option<PathBuf>,
    /// let in other nodes that have the token in this file, made if missing
    #[argh(option, arg_name = "FILE")]
    peer_token_file: Option<PathBuf>,
    /// let anyone read what is published for other systems, with no token
    #[argh(switch)]
    public: bool,
}

fn socket_address(text: &str) -> Result<SocketAddr, String> {
    let text = text.replacen("localhost", "127.0.0.1", 1);
    let port = || Some((LOOPBACK, text.trim_start_matches(':').parse().ok()?).into());
    let address = || Some((text.parse::<IpAddr>().ok()?, DEFAULT_PORT).into());
    let found = text.parse().ok().or_else(port).or_else(address);
    found.ok_or_else(|| "give a port, a numeric address, or both, as in 0.0.0.0:8754".into())
}

impl Serve {
    pub fn run(self) -> Result<()> {
        let (disk, folder) = piles::existing(&self.pile)?;
        let wanted = self.listen.unwrap_or((LOOPBACK, DEFAULT_PORT).into());
        let names = self.name.iter().map(|name| parse_host(name));
        let mut names = names.collect::<Result<Vec<_>, _>>()?;
        let is_local = wanted.ip().is_loopback() && names.is_empty();
        let mut token_file = self.token_file;
        if !is_local {
            ensure!(
                token_file.is_some() || !crate::handover::is_copy(&folder)?,
                "no token is kept in a copy on a stick; name a file elsewhere with --token-file"
            );
            token_file.get_or_insert(self.pile.join(TOKEN));
            names.extend(machine_names());
        }
        let token = |file: &Option<PathBuf>| file.as_deref().map(Token::in_file).transpose();
        let (owner, peer) = (token(&token_file)?, token(&self.peer_token_file)?);
        // A second pile is served beside the first.
        let listener = match TcpListener::bind(wanted) {
            Err(_) if self.listen.is_none() => TcpListener::bind((LOOPBACK, 0)),
            bound => bound,
        };
        let listener = listener.with_context(|| format!("cannot listen on {wanted}"))?;
        let mut address = listener.local_addr()?;
        if address.ip().is_unspecified() {
            log("Listening on every address of this machine.");
            address.set_ip(if address.is_ipv4() {
                LOOPBACK
            } else {
                Ipv6Addr::LOCALHOST.into()
            });
        }
        if let Some(file) = token_file {
            log(&format!("Sign in with the token in {}.", file.display()));
        }
        writeln!(io::stdout(), "http://{address}/")?;
        let guard = Guard::new(address.port(), owner, peer, names, self.public);
        let mut site = Site::new(disk.clone(), guard, super::links::announce);
        if !crate::handover::is_copy(&folder)? {
            site.bell = Bell::of_errands(disk.clone(), super::links::Logbook(disk));
        }
        Ok(serve::http::run(listener, site)?)
    }
}

/// What the local network calls this machine, by DHCP and by mDNS.
fn machine_names() -> [String; 2] {
    let name = rustix::system::uname()
        .nodename()
        .to_string_lossy()
        .to_lowercase();
    [format!("{name}.local"), name]
}
