//! What a PKCS #10 request asks for, if it has exactly the shape that a kubelet gives it.
//!
//! The signer parses it again with another library, so all that could be read in two ways is
//! refused.

use std::net::IpAddr;

use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::pki_types::{CertificateSigningRequestDer, pem::PemObject};
use x509_cert::{
    der::{
        self, Decode, Encode, Tag, Tagged,
        asn1::AnyRef,
        oid::{AssociatedOid, ObjectIdentifier, db::rfc4519},
    },
    ext::{
        Extension,
        pkix::{SubjectAltName, name::GeneralName},
    },
    name::Name,
    request::{CertReq, CertReqInfo, ExtensionReq},
};

pub const NODE_PREFIX: &str = "system:node:";
/// In base64. A kubelet's has under 2,000 characters.
const MAX_LENGTH: usize = 32 << 10;
const MAX_NAMES: usize = 100;

#[derive(Clone, Debug, PartialEq)]
pub struct Content {
    /// From the common name.
    pub node: String,
    pub names: Vec<String>,
    pub addresses: Vec<IpAddr>,
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Flaw {
    #[error("it has over 24 KiB, or over {MAX_NAMES} names and addresses")]
    TooLarge,
    #[error("it is not one PKCS #10 request in PEM")]
    Malformed,
    #[error("its signature is wrong, or of a weak or unknown kind")]
    Signature,
    #[error("its subject is not just O=system:nodes and CN=system:node:<name>")]
    Subject,
    #[error("it asks for no DNS name or address, or for something else too")]
    Extensions,
}

impl From<der::Error> for Flaw {
    fn from(_: der::Error) -> Self {
        Self::Malformed
    }
}

impl Content {
    /// From PEM in base64, as Kubernetes holds it.
    pub fn read(encoded: &str) -> Result<Self, Flaw> {
        if encoded.len() > MAX_LENGTH {
            return Err(Flaw::TooLarge);
        }
        let request = CertReq::from_der(&only_block(encoded).ok_or(Flaw::Malformed)?)?;
        verify(&request)?;
        let mut content = Self {
            node: node_name(&request.info.subject).ok_or(Flaw::Subject)?,
            names: Vec::new(),
            addresses: Vec::new(),
        };
        for name in alternative_names(&request.info)? {
            match name {
                GeneralName::DnsName(name) => content.names.push(name.to_string()),
                GeneralName::IpAddress(octets) => {
                    let address = address(octets.as_bytes()).ok_or(Flaw::Malformed)?;
                    content.addresses.push(address);
                }
                _ => return Err(Flaw::Extensions),
            }
        }
        Ok(content)
    }
}

/// Parsers differ in which of several blocks they take.
fn only_block(encoded: &str) -> Option<CertificateSigningRequestDer<'static>> {
    let pem = String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()?;
    if pem.matches("-----BEGIN").count() != 1 {
        return None;
    }
    CertificateSigningRequestDer::from_pem_slice(pem.as_bytes()).ok()
}

/// With the algorithms that rustls accepts in certificates.
fn verify(request: &CertReq) -> Result<(), Flaw> {
    let key = &request.info.public_key;
    let key_kind = key.algorithm.to_der()?;
    let key_kind = AnyRef::from_der(&key_kind)?.value();
    let signature_kind = request.algorithm.to_der()?;
    let signature_kind = AnyRef::from_der(&signature_kind)?.value();
    let provider = rustls::crypto::aws_lc_rs::default_provider();
    let mut known = provider.signature_verification_algorithms.all.iter();
    let algorithm = known.find(|one| {
        *one.public_key_alg_id() == *key_kind && *one.signature_alg_id() == *signature_kind
    });
    algorithm
        .ok_or(Flaw::Signature)?
        .verify_signature(
            key.subject_public_key.raw_bytes(),
            &request.info.to_der()?,
            request.signature.raw_bytes(),
        )
        .map_err(|_| Flaw::Signature)
}

fn node_name(subject: &Name) -> Option<String> {
    let parts: Vec<_> = subject.0.iter().flat_map(|set| set.0.iter()).collect();
    let text = |kind: ObjectIdentifier| {
        let value = &parts.iter().find(|part| part.oid == kind)?.value;
        let is_text = [Tag::Utf8String, Tag::PrintableString].contains(&value.tag());
        is_text.then(|| str::from_utf8(value.value()).ok())?
    };
    if parts.len() != 2 || text(rfc4519::O)? != "system:nodes" {
        return None;
    }
    Some(text(rfc4519::CN)?.strip_prefix(NODE_PREFIX)?.into())
}

fn alternative_names(info: &CertReqInfo) -> Result<Vec<GeneralName>, Flaw> {
    let attribute = only(info.attributes.as_slice())?;
    if attribute.oid != ExtensionReq::OID {
        return Err(Flaw::Extensions);
    }
    let extensions: Vec<Extension> = only(attribute.values.as_slice())?.decode_as()?;
    let extension = only(&extensions)?;
    if extension.extn_id != SubjectAltName::OID {
        return Err(Flaw::Extensions);
    }
    let SubjectAltName(names) = SubjectAltName::from_der(extension.extn_value.as_bytes())?;
    match names.len() {
        0 => Err(Flaw::Extensions),
        1..=MAX_NAMES => Ok(names),
        _ => Err(Flaw::TooLarge),
    }
}

fn only<T>(all: &[T]) -> Result<&T, Flaw> {
    match all {
        [one] => Ok(one),
        _ => Err(Flaw::Extensions),
    }
}

/// Clients take `::ffff:10.0.0.2` for `10.0.0.2`.
fn address(octets: &[u8]) -> Option<IpAddr> {
    let ipv4 = <[u8; 4]>::try_from(octets).map(IpAddr::from);
    let ipv6 = <[u8; 16]>::try_from(octets).map(IpAddr::from);
    Some(ipv4.or(ipv6).ok()?.to_canonical())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use rcgen::{CertificateParams, DistinguishedName, DnType, KeyPair, KeyUsagePurpose, SanType};

    use super::*;

    fn request(change: impl FnOnce(&mut CertificateParams)) -> Vec<u8> {
        let mut params = CertificateParams::new(["n1".into(), "10.0.0.2".into()]).unwrap();
        params.distinguished_name = DistinguishedName::new();
        let subject = &mut params.distinguished_name;
        subject.push(DnType::OrganizationName, "system:nodes");
        subject.push(DnType::CommonName, "system:node:n1");
        change(&mut params);
        let signed = params.serialize_request(&KeyPair::generate().unwrap());
        signed.unwrap().der().to_vec()
    }

    fn pem(der: &[u8]) -> String {
        let body = BASE64_STANDARD.encode(der);
        format!("-----BEGIN CERTIFICATE REQUEST-----\n{body}\n-----END CERTIFICATE REQUEST-----\n")
    }

    fn read(pem: &str) -> Result<Content, Flaw> {
        Content::read(&BASE64_STANDARD.encode(pem))
    }

    #[test]
    fn only_a_kubelets_shape_is_read() {
        let expected = Content {
            node: "n1".into(),
            names: vec!["n1".into()],
            addresses: vec![[10, 0, 0, 2].into()],
        };
        let right = pem(&request(|_| {}));
        assert_eq!(read(&right), Ok(expected));
        assert_eq!(read(&right.repeat(2)), Err(Flaw::Malformed));
        assert_eq!(read(""), Err(Flaw::Malformed));

        let flaw =
            |change: &dyn Fn(&mut CertificateParams)| read(&pem(&request(change))).unwrap_err();
        for (part, value) in [
            (DnType::OrganizationName, "system:masters"),
            (DnType::CommonName, "admin"),
            (DnType::CountryName, "DE"),
        ] {
            assert_eq!(
                flaw(&|one| one.distinguished_name.push(part.clone(), value)),
                Flaw::Subject
            );
        }
        let uri = SanType::URI("spiffe://a".try_into().unwrap());
        let email = SanType::Rfc822Name("a@example.com".try_into().unwrap());
        for name in [uri, email] {
            assert_eq!(
                flaw(&|one| one.subject_alt_names.push(name.clone())),
                Flaw::Extensions
            );
        }
        assert_eq!(flaw(&|one| one.subject_alt_names.clear()), Flaw::Extensions);
        assert_eq!(
            flaw(&|one| one.key_usages.push(KeyUsagePurpose::KeyCertSign)),
            Flaw::Extensions
        );
        let many = vec![SanType::IpAddress([10, 0, 0, 2].into()); MAX_NAMES];
        assert_eq!(
            flaw(&|one| one.subject_alt_names.extend(many.clone())),
            Flaw::TooLarge
        );
    }

    #[test]
    fn no_byte_can_be_changed_unseen() {
        let der = request(|_| {});
        for index in 0..der.len() {
            let mut changed = der.clone();
            changed[index] ^= 0x10;
            assert!(read(&pem(&changed)).is_err(), "{index}");
            assert!(read(&pem(&der[..index])).is_err(), "{index}");
        }
    }

    proptest! {
        #![proptest_config(fixtures::seeded(512))]

        #[test]
        fn other_bytes_are_refused(der: Vec<u8>) {
            prop_assert!(read(&pem(&der)).is_err());
        }
    }
}
