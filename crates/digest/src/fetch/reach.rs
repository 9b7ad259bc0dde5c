//! Which addresses a link from a feed or a page may lead to.

use core::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

/// Azure's host agent, which is on every GitHub runner's network under a public number.
const HOST_AGENT: Ipv4Addr = Ipv4Addr::new(168, 63, 129, 16);

/// `home` served the link, so an intranet's feed can lead to its own pages.
pub fn is_allowed(address: SocketAddr, home: Option<SocketAddr>) -> bool {
    Some(address) == home
        || match address.ip().to_canonical() {
            IpAddr::V4(ip) => is_public_v4(ip),
            IpAddr::V6(ip) => is_public_v6(ip),
        }
}

fn is_public_v4(ip: Ipv4Addr) -> bool {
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

/// Global unicast, without the ranges that tunnel to IPv4.
fn is_public_v6(ip: Ipv6Addr) -> bool {
    match ip.segments() {
        [0x64, 0xff9b, 0, 0, 0, 0, ..] => is_public_v4(Ipv4Addr::from_bits(ip.to_bits() as u32)),
        [0x2002, ..] | [0x2001, 0..0x200 | 0xdb8, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}
