//! Builds the request for a provider's list of models. Its address is made from that of a request to a model, so
//! `/v1/chat/completions` gives `/v1/models`. It carries that request's key, so no key goes to a new host.

use http::{HeaderMap, HeaderName, HeaderValue, header};
use url::Url;

use guard_base::text::short_hash;

use crate::catalog::{Coverage, Provider};
use crate::chain::{Chain, ModelKey};
use crate::request::Dialect;

/// The endings that are cut from the path of a request to a model, to leave the root of the API.
const ENDPOINTS: [&str; 4] = [
    "/chat/completions",
    "/responses",
    "/messages",
    "/interactions",
];
/// The headers that say who is asking. Only these are copied from the model's request.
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
/// The query parameters that are copied from the model's request.
const PARAMETERS: [&str; 5] = ["key", "api_key", "api-key", "apikey", "api-version"];
/// The most models that Gemini and Anthropic put on one page.
const PAGE: &str = "1000";

/// The request for one account's list of models.
#[derive(Clone)]
pub struct ListSource {
    /// The provider and account, and the model that the list is wanted for.
    pub account: ModelKey,
    pub url: Url,
    pub headers: HeaderMap,
    /// `None` for a server of no known kind.
    pub coverage: Option<Coverage>,
    /// A digest of the host and of the chain, which is the models that the user listed. A stored list is fetched again
    /// when this changes.
    pub stamp: String,
}

impl ListSource {
    /// `request` is the address of a request for the model `account`, and `headers` are its headers. Returns `None` if
    /// the list's address cannot be made from that one.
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
        // Gemini's own paths have the form `ROOT/models/MODEL:ACTION`.
        let gemini_root = path
            .rsplit_once("/models/")
            .filter(|(_, model)| model.contains(':'))
            .map(|(root, _)| root);
        let root = gemini_root.or_else(|| {
            ENDPOINTS
                .iter()
                .find_map(|endpoint| path.strip_suffix(endpoint))
        })?;
        let mut headers: HeaderMap = (headers
            .iter()
            .filter(|(name, _)| HEADERS.contains(&name.as_str())))
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect();
        let speaks_anthropic =
            provider.is_some_and(|provider| provider.profile().native_dialect == Dialect::Messages);
        let page_parameter = if gemini_root.is_some() || path.ends_with("/interactions") {
            Some("pageSize")
        } else if speaks_anthropic {
            use_anthropic_key(&mut headers);
            Some("limit")
        } else {
            None
        };
        // Where an SDK serves many providers, only the host shows whose server it is.
        let provider = provider.filter(|provider| {
            !provider.has_shared_sdk()
                || request.host_str().and_then(Provider::at_host) == Some(*provider)
        });
        let list_path = provider.map_or("/models", |provider| provider.profile().list_path);
        let mut url = request.clone();
        url.set_path(&format!("{root}{list_path}"));
        let kept = request
            .query_pairs()
            .filter(|(name, _)| PARAMETERS.contains(&&**name));
        let mut pairs: Vec<_> = kept.collect();
        if let Some(name) = page_parameter {
            pairs.push((name.into(), PAGE.into()));
        }
        url.set_query(None);
        if !pairs.is_empty() {
            url.query_pairs_mut().extend_pairs(pairs);
        }
        let stamp = short_hash(&format!("{} {}", url.host_str()?, chain.text()));
        let coverage = provider.map(|provider| provider.profile().list_coverage);
        Some(Self {
            account: account.clone(),
            url,
            headers,
            coverage,
            stamp,
        })
    }
}

/// Headers that carry `key` as a bearer token. They are empty if there is no usable key.
pub fn bearer(key: Option<&str>) -> HeaderMap {
    let mut headers = HeaderMap::new();
    if let Some(key) = key
        && let Ok(value) = HeaderValue::try_from(format!("Bearer {key}"))
    {
        headers.insert(header::AUTHORIZATION, value);
    }
    headers
}

/// Moves a bearer token into `x-api-key`. Anthropic's chat-completions endpoint takes the first, but its list wants
/// the headers of its own API.
fn use_anthropic_key(headers: &mut HeaderMap) {
    let version = HeaderName::from_static("anthropic-version");
    if headers.contains_key(&version) {
        return;
    }
    headers.insert(version, HeaderValue::from_static("2023-06-01"));
    if let Some(authorization) = headers.remove(header::AUTHORIZATION)
        && let Ok(text) = authorization.to_str()
        && let Some(token) = text.split_whitespace().last()
        && let Ok(key) = HeaderValue::from_str(token)
    {
        headers.entry("x-api-key").or_insert(key);
    }
}
