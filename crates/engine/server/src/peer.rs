//! Who is at the other end of a TCP connection.
//!
//! TCP carries no credentials. But where both ends are on this machine, Linux lists the other
//! end's socket in `/proc/net`, with its owner.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::net::{IpAddr, SocketAddr};

const SOCKET_TABLES: [&str; 2] = ["/proc/net/tcp", "/proc/net/tcp6"];
/// A table is read in pieces, and can skip a row when other sockets close meanwhile.
const MAX_READS: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Peer {
    SameUser,
    /// Another user or machine, or an owner that could not be found.
    Stranger,
}

pub fn is_loopback(address: &SocketAddr) -> bool {
    address.ip().to_canonical().is_loopback()
}

impl Peer {
    /// The other end must be accepted and still open.
    pub fn of(local: SocketAddr, remote: SocketAddr) -> Peer {
        let user = nix::unistd::geteuid().as_raw();
        let attempts = (0..MAX_READS).filter(|_| is_loopback(&local) || is_loopback(&remote));
        let found = attempts.filter_map(|_| owners(remote, local).ok()).find(|it| !it.is_empty());
        match found {
            Some(owners) if owners.iter().all(|&it| it == user) && is_distinct(user) => {
                Peer::SameUser
            }
            _ => Peer::Stranger,
        }
    }
}

/// An IPv4 connection is in the IPv6 table if its socket uses mapped addresses.
fn owners(from: SocketAddr, to: SocketAddr) -> io::Result<Vec<u32>> {
    let mut owners = Vec::new();
    for table in SOCKET_TABLES {
        let file = match File::open(table) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            file => file?,
        };
        for row in BufReader::new(file).lines() {
            owners.extend(owner_in(&row?, from, to));
        }
    }
    Ok(owners)
}

fn owner_in(row: &str, from: SocketAddr, to: SocketAddr) -> Option<u32> {
    let fields: Vec<&str> = row.split_ascii_whitespace().collect();
    let [_, local, remote, _, _, _, _, owner, _, inode, ..] = fields[..] else { return None };
    let is = |text, it: SocketAddr| address(text) == Some((it.ip().to_canonical(), it.port()));
    // A socket that was closed has no inode, and is shown as root's.
    (is(local, from) && is(remote, to) && inode != "0").then(|| owner.parse().ok())?
}

/// The address is in hexadecimal words of 32 bits, each in the machine's byte order.
fn address(text: &str) -> Option<(IpAddr, u16)> {
    let (words, port) = text.split_once(':')?;
    let mut bytes = Vec::new();
    for at in (0..words.len()).step_by(8) {
        bytes.extend(u32::from_str_radix(words.get(at..at + 8)?, 16).ok()?.to_ne_bytes());
    }
    let ip = match <[u8; 4]>::try_from(&bytes[..]) {
        Ok(four) => IpAddr::from(four),
        Err(_) => IpAddr::from(<[u8; 16]>::try_from(bytes).ok()?),
    };
    Some((ip.to_canonical(), u16::from_str_radix(port, 16).ok()?))
}

/// In a user namespace, all the users outside it are shown as one, usually `nobody`.
fn is_distinct(user: u32) -> bool {
    let read = |path| fs::read_to_string(path).unwrap_or_default();
    let overflow = read("/proc/sys/kernel/overflowuid").trim().parse().unwrap_or(65_534);
    user != overflow || read("/proc/self/uid_map").split_whitespace().eq(["0", "0", "4294967295"])
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    fn the_owner_is_found_in_each_family_until_the_socket_closes() {
        let has_ipv6 = TcpListener::bind("[::1]:0").is_ok();
        let (four, six, mapped) = ("127.0.0.1", "[::1]", "[::ffff:127.0.0.1]");
        let pairs = [(four, four), (six, six), (four, mapped), (mapped, four), (mapped, mapped)];
        for (listen, connect) in pairs.into_iter().take(if has_ipv6 { pairs.len() } else { 1 }) {
            let listener = TcpListener::bind(format!("{listen}:0")).unwrap();
            let port = listener.local_addr().unwrap().port();
            let client = TcpStream::connect(format!("{connect}:{port}")).unwrap();
            let (server, _) = listener.accept().unwrap();
            let peer = |it: &TcpStream| Peer::of(it.local_addr().unwrap(), it.peer_addr().unwrap());
            assert_eq!([peer(&server), peer(&client)], [Peer::SameUser; 2], "{listen} {connect}");
            drop(client);
            assert_eq!(peer(&server), Peer::Stranger, "{listen} {connect}");
        }
    }
}
