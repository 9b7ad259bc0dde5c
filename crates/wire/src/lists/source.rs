//! Where a list of models is asked for: beside the address that the model's requests go to, and with their key.

use http::{HeaderMap, HeaderName, HeaderValue, header};
use url::Url;

use guard_base::text::short_hash;

use crate::catalog::{Coverage, Provider};
use crate::chain::{Chain, ModelKey};

const ENDPOINTS: [&str; 4] = [
    "/chat/completions",
    "/responses",
    "/messages",
    "/interactions",
];
/// All that says who is asking.
const HEADERS: [&str; 8] = [
    "authorization",
    "x-api-key",
    "x-goog-api-key",
    "api-key",
    "anthropic-version",
    "openai-organization",
    "openai-project",
    "x-goog-user-project",
];
const PARAMETERS: [&str; 5] = ["key", "api_key", "api-key", "apikey", "api-version"];
/// The most that Gemini and Anthropic put on one page.
const PAGE: &str = "1000";

#[derive(Clone)]
pub struct ListSource {
    /// The provider and account, and the model that the list is wanted for.
    pub account: ModelKey,
    pub url: Url,
    pub headers: HeaderMap,
    /// `None` for a server of no known kind.
    pub coverage: Option<Coverage>,
    /// A digest of the host and the chain.
    pub stamp: String,
}

impl ListSource {
    /// `request` is the address of a request for the model `account`, and `headers` are its headers.
    pub fn beside(
        account: &ModelKey,
        provider: Option<Provider>,
        (request, headers): (&str, &HeaderMap),
        chain: &Chain,
    ) -> Option<Self> {
        let request = Url::parse(request).ok()?;
        let path = request.path().trim_end_matches('/');
        // Vertex AI and Azure's deployments have no list beside their models.
        if path.contains("/publishers/") || path.contains("/deployments/") {
            return None;
        }
        let native = path
            .rsplit_once("/models/")
            .filter(|(_, model)| model.contains(':'))
            .map(|(root, _)| root);
        let root = native.or_else(|| {
            ENDPOINTS
                .iter()
                .find_map(|endpoint| path.strip_suffix(endpoint))
        })?;
        let mut headers: HeaderMap = (headers
            .iter()
            .filter(|(name, _)| HEADERS.contains(&name.as_str())))
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect();
        let page = match provider {
            _ if native.is_some() || path.ends_with("/interactions") => Some("pageSize"),
            Some(Provider::Anthropic) => {
                use_anthropic_key(&mut headers);
                Some("limit")
            }
            _ => None,
        };
        // Where an SDK serves many providers, only the host shows whose server it is.
        let provider = provider.filter(|it| {
            !it.has_shared_sdk() || request.host_str().and_then(Provider::at_host) == Some(*it)
        });
        let mut url = request.clone();
        url.set_path(&format!(
            "{root}{}",
            provider.map_or("/models", |it| it.profile().list_path)
        ));
        let kept = request
            .query_pairs()
            .filter(|(name, _)| PARAMETERS.contains(&&**name));
        let pairs: Vec<_> = kept
            .chain(page.map(|name| (name.into(), PAGE.into())))
            .collect();
        url.set_query(None);
        if !pairs.is_empty() {
            url.query_pairs_mut().extend_pairs(pairs);
        }
        let stamp = short_hash(&format!("{} {}", url.host_str()?, chain.text()));
        let coverage = provider.map(|it| it.profile().list_coverage);
        Some(Self {
            account: account.clone(),
            url,
            headers,
            coverage,
            stamp,
        })
    }
}

pub fn bearer(key: Option<&str>) -> HeaderMap {
    let value = key.and_then(|key| HeaderValue::try_from(format!("Bearer {key}")).ok());
    value
        .map(|value| (header::AUTHORIZATION, value))
        .into_iter()
        .collect()
}

/// Its chat-completions endpoint takes a key as a bearer token. Its list wants the headers of its own API.
fn use_anthropic_key(headers: &mut HeaderMap) {
    let version = HeaderName::from_static("anthropic-version");
    if headers.contains_key(&version) {
        return;
    }
    headers.insert(version, HeaderValue::from_static("2023-06-01"));
    let token = headers.remove(header::AUTHORIZATION);
    let key = token
        .and_then(|it| HeaderValue::from_str(it.to_str().ok()?.split_whitespace().last()?).ok());
    headers.extend(key.map(|key| (HeaderName::from_static("x-api-key"), key)));
}
