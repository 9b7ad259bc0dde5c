//! Makes the certificate that the guard's proxy shows in place of a model provider's, so that it can decrypt requests
//! to that provider, and the certificate authority that signs it. Both are made anew for each run, and the step's
//! clients are told to trust the authority.

use std::{sync::Arc, time::Duration, time::SystemTime};

use anyhow::Result;
use rcgen::{
    BasicConstraints, CertificateParams, CidrSubnet, DnType, ExtendedKeyUsagePurpose,
    GeneralSubtree,
};
use rcgen::{IsCa, Issuer, KeyPair, KeyUsagePurpose, NameConstraints, PKCS_ECDSA_P256_SHA256};
use rustls::ServerConfig;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use url::Host;

use crate::tls::HTTP_1;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// This is longer than any job may run.
const DAYS_VALID: u32 = 40;

pub struct RunAuthority {
    /// What a client has to trust.
    pub certificate: CertificateDer<'static>,
    /// The TLS settings with which the proxy answers as any of the hosts.
    pub server: Arc<ServerConfig>,
}

impl RunAuthority {
    /// The authority signs one certificate, for all `hosts`. Its key is dropped here, so it never signs another.
    pub fn new(hosts: &[Host<&str>]) -> Result<Self> {
        let mut root = params("quota-guard, for one run", Vec::new())?;
        let root_key = new_key()?;
        // A path length of 0 means that no further authority can stand below this one.
        root.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        root.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        root.name_constraints = Some(limited_to(hosts));
        let certificate = root.self_signed(&root_key)?.into();

        // A URL has an IPv6 address in brackets, and a certificate has it without.
        let names = hosts
            .iter()
            .map(|host| host.to_string().replace(['[', ']'], ""))
            .collect();
        let mut leaf = params("quota-guard gateway", names)?;
        let key = new_key()?;
        // Python 3.13 rejects a certificate that lacks any of these.
        leaf.is_ca = IsCa::ExplicitNoCa;
        leaf.use_authority_key_identifier_extension = true;
        leaf.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let leaf = leaf.signed_by(&key, &Issuer::new(root, root_key))?;

        let mut server = ServerConfig::builder_with_provider(
            rustls::crypto::aws_lc_rs::default_provider().into(),
        )
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(
            vec![leaf.into()],
            PrivateKeyDer::Pkcs8(key.serialize_der().into()),
        )?;
        server.alpn_protocols = vec![HTTP_1.to_vec()];
        Ok(Self {
            certificate,
            server: server.into(),
        })
    }
}

/// A client checks both keys' signatures on each new connection, and does so many times faster on this curve than on
/// rcgen's default, P-384.
fn new_key() -> Result<KeyPair> {
    Ok(KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?)
}

/// What both certificates have in common. They are dated by the system's clock and not by the guard's, because clients
/// check them against the system's.
fn params(title: &str, names: Vec<String>) -> Result<CertificateParams> {
    let mut params = CertificateParams::new(names)?;
    let now = SystemTime::now();
    params.distinguished_name.push(DnType::CommonName, title);
    params.not_before = (now - DAY).into();
    params.not_after = (now + DAY * DAYS_VALID).into();
    Ok(params)
}

/// Constraints that make the authority worthless for any host but these.
fn limited_to(hosts: &[Host<&str>]) -> NameConstraints {
    let v4 = |octets, prefix| GeneralSubtree::IpAddress(CidrSubnet::from_v4_prefix(octets, prefix));
    let v6 = |octets, prefix| GeneralSubtree::IpAddress(CidrSubnet::from_v6_prefix(octets, prefix));
    let permitted = hosts.iter().map(|host| match host {
        Host::Domain(name) => GeneralSubtree::DnsName(name.trim_start_matches("*.").to_owned()),
        Host::Ipv4(address) => v4(address.octets(), 32),
        Host::Ipv6(address) => v6(address.octets(), 128),
    });
    // X.509 allows every name of a kind that the permitted list does not mention. So where no host is an IP address,
    // all addresses have to be excluded.
    let has_address = hosts.iter().any(|host| !matches!(host, Host::Domain(_)));
    let excluded_subtrees = if has_address {
        Vec::new()
    } else {
        vec![v4([0; 4], 0), v6([0; 16], 0)]
    };
    NameConstraints {
        permitted_subtrees: permitted.collect(),
        excluded_subtrees,
    }
}
