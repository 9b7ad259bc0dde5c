//! Decides which network addresses a link from a feed or a page may lead to. Strangers write those links, so they must
//! not reach the runner's private network or a cloud's metadata service.

use core::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

/// Azure's host agent. It is internal to every GitHub-hosted runner's network, although its address is in a public
/// range.
const HOST_AGENT: Ipv4Addr = Ipv4Addr::new(168, 63, 129, 16);

/// Allows a public address, and `link_server`, which served the link, so that an intranet's feed can lead to its own
/// pages.
pub fn is_allowed(address: SocketAddr, link_server: Option<SocketAddr>) -> bool {
    if Some(address) == link_server {
        return true;
    }
    match address.ip().to_canonical() {
        IpAddr::V4(ip) => is_public_v4(ip),
        IpAddr::V6(ip) => is_public_v6(ip),
    }
}

fn is_public_v4(ip: Ipv4Addr) -> bool {
    // These are "this network", multicast and above, carrier-grade NAT, protocol assignments, and benchmarking.
    let is_special = matches!(
        ip.octets(),
        [0 | 224..=255, ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18 | 19, ..]
    );
    !(is_special
        || ip.is_private()
        || ip.is_loopback()
        || ip.is_link_local()
        || ip.is_documentation()
        || ip == HOST_AGENT)
}

/// Allows global unicast, apart from the ranges that are reserved or that tunnel to IPv4.
fn is_public_v6(ip: Ipv6Addr) -> bool {
    match ip.segments() {
        // NAT64 leads to the IPv4 address in the last 32 bits.
        [0x64, 0xff9b, 0, 0, 0, 0, ..] => is_public_v4(Ipv4Addr::from_bits(ip.to_bits() as u32)),
        // These are 6to4, protocol assignments such as Teredo, and documentation.
        [0x2002, ..] | [0x2001, 0..0x200 | 0xdb8, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_public_addresses_and_the_feeds_own_server_are_allowed() {
        let at = |ip: &str| SocketAddr::new(ip.parse().unwrap(), 80);
        let private = "0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 127.9.9.9 168.63.129.16 169.254.169.254 172.16.0.1 172.31.255.255 \
                   192.0.0.8 192.168.1.1 198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 ::ffff:10.0.0.1 ::10.0.0.1 fc00::1 \
                   fd00:ec2::254 fe80::1 ff02::1 64:ff9b::a00:1 2002:a00:1:: 2001::1";
        for ip in private.split(' ') {
            assert!(!is_allowed(at(ip), Some(at("10.9.9.9"))), "{ip}");
        }
        let public =
            "1.1.1.1 100.128.0.1 172.32.0.1 ::ffff:8.8.8.8 64:ff9b::808:808 2001:4860::1 2a00::1";
        for ip in public.split(' ') {
            assert!(is_allowed(at(ip), None), "{ip}");
        }
        let link_server = at("10.0.0.1");
        assert!(
            is_allowed(link_server, Some(link_server))
                && !is_allowed(SocketAddr::new(link_server.ip(), 81), Some(link_server))
        );
    }
}
