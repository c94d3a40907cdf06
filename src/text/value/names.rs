//! Names and URLs, as Kubernetes and Hetzner allow them.

use url::Url;

use super::checked;

pub fn is_label_value(text: &str) -> bool {
    let alphanumeric = |c: char| c.is_ascii_alphanumeric();
    let has_plain_ends = text.starts_with(alphanumeric) && text.ends_with(alphanumeric);
    let is_plain = text.chars().all(|c| alphanumeric(c) || "-_.".contains(c));
    text.is_empty() || (text.len() <= 63 && has_plain_ends && is_plain)
}

pub fn is_dns_name(text: &str) -> bool {
    let is_part = |part: &str| !part.is_empty() && is_label_value(part) && !part.contains('_');
    text.len() <= 253
        && text.split('.').all(is_part)
        && !text.contains(|c: char| c.is_ascii_uppercase())
}

checked!(pub struct LabelValue, "up to 63 letters, digits and inner `-`, `_` or `.`", |text| {
    is_label_value(text).then(|| text.to_owned())
});

checked!(
    /// One of Hetzner's own names, such as a location or a type. They are all lower case.
    pub struct Keyword, "a name of letters, digits and dashes", |text| {
    is_label_value(text).then(|| text.to_lowercase())
});

checked!(pub struct DnsName, "a DNS name such as lb.example.com", |text| {
    Some(text.trim_end_matches('.').to_lowercase()).filter(|name| is_dns_name(name))
});

checked!(pub struct ResourceName, "a name of up to 128 characters", |text| {
    (text.chars().count() <= 128 && !text.contains(char::is_control)).then(|| text.to_owned())
});

checked!(
    /// A base URL without a trailing slash.
    pub struct Endpoint, "an http or https URL without a password or query", |text| {
    let url = Url::parse(text).ok()?;
    let has_login = !url.username().is_empty() || url.password().is_some();
    if has_login || url.query().is_some() || !matches!(url.scheme(), "http" | "https") {
        return None;
    }
    Some(url.as_str().trim_end_matches('/').to_owned())
});

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::value::Value;

    #[test]
    fn an_endpoint_holds_no_password() {
        assert_eq!(Endpoint::read("https://user:secret@example.com"), None);
        assert_eq!(
            Endpoint::read("http://[::1]:80/v1/"),
            Some(Endpoint("http://[::1]/v1".into()))
        );
    }
}
