//! Checks the links in feeds, and finds the page that each stands for, behind redirectors and tracking parameters. It
//! works from a link's text alone, and sends no request.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use html_escape::decode_html_entities;
use itertools::Itertools;
use url::Url;

use guard_base::pattern::Pattern;

/// A `name=value` pair of a query that only tracks readers. The names in the last line also have other uses, so they
/// match only with a value that starts with `rss`, `feed` or `atom`.
static TRACKING: Pattern = Pattern::new(
    r"^(?:(?:utm|mtm|pk|ns)_\w+|at_(?:medium|campaign\w*|custom\d|format|link_\w+|ptr_\w+|bbc_team)
      |xtor|xtref|fbclid|gclid|dclid|msclkid|mc_cid|mc_eid|ref_src|igshid|cmpid|cmp|ocid|ncid|icid|smid|smtyp|ito
      |_hsenc|_hsmi|mkt_tok|wt_mc|wt\.mc_id|guccounter|traffic_source)(?:=|$)
      |^(?:ref|src|source|from|mod|partner|emc)=(?:rss|feed|atom)",
);
/// The hosts of Google and Google News in any country, such as `google.de` or `news.google.co.jp`.
static GOOGLE: Pattern =
    Pattern::new(r"^(?:www\.|news\.)?google\.(?:com|com?\.[a-z]{2}|[a-z]{2})$");
/// The link in a Reddit item's HTML to the page that the post is about.
static POSTED: Pattern = Pattern::new(r#"<a href="([^"]+)">\s*\[link\]"#);
/// A redirector's link may wrap another's. At most this many are unwrapped.
const MOST_REDIRECTORS: usize = 3;

/// Whether the link's host is `domain` or a subdomain of it.
pub fn is_under(link: &Url, domain: &str) -> bool {
    let rest = link.host_str().and_then(|host| host.strip_suffix(domain));
    rest.is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

/// The link without Google's and Reddit's redirectors, and without tracking parameters.
pub fn direct(link: &Url) -> Url {
    let mut link = link.clone();
    for _ in 0..MOST_REDIRECTORS {
        match redirect_target(&link) {
            Some(target) => link = target,
            None => break,
        }
    }
    let query = link.query().map(|query| {
        query
            .split('&')
            .filter(|pair| !TRACKING.is_in(pair))
            .join("&")
    });
    link.set_query(query.as_deref().filter(|query| !query.is_empty()));
    let has_tracking_fragment = link
        .fragment()
        .is_some_and(|fragment| fragment.contains('=') && TRACKING.is_in(fragment));
    if has_tracking_fragment {
        link.set_fragment(None);
    }
    link
}

/// The outside page that a Reddit post is about. Reddit's feeds link to the comments, and name that page in the item's
/// `html`.
pub fn posted_on_reddit(link: &Url, html: &str) -> Option<Url> {
    if !is_under(link, "reddit.com") {
        return None;
    }
    let address = POSTED.value(html)?;
    let page = direct(&web_link(&decode_html_entities(address), None)?);
    let is_on_reddit = is_under(&page, "reddit.com") || is_under(&page, "redd.it");
    if is_on_reddit { None } else { Some(page) }
}

/// Where `link` leads, if it is a known redirector's.
fn redirect_target(link: &Url) -> Option<Url> {
    let is_google = GOOGLE.is_in(link.host_str()?);
    let has_target_in_query =
        is_under(link, "out.reddit.com") || (is_google && link.path().ends_with("/url"));
    if has_target_in_query {
        return link
            .query_pairs()
            .filter(|(name, _)| name == "url" || name == "q")
            .find_map(|(_, address)| web_link(&address, None));
    }
    if !is_google {
        return None;
    }
    let (_, article_id) = link.path().split_once("/articles/")?;
    in_article_id(article_id)
}

/// The article's address, read from a Google News id. The older ids are a base64 protocol buffer whose second field is
/// the address. The newer ones do not show it, and give `None`.
fn in_article_id(id: &str) -> Option<Url> {
    let bytes = URL_SAFE_NO_PAD.decode(id.trim_end_matches('=')).ok()?;
    // The three bytes are the first field and the tag of the second. Then comes the address's length, as a varint of
    // one or two bytes: seven bits in each, with the top bit set in the first if a second follows.
    let (length, rest) = match bytes.strip_prefix(b"\x08\x13\x22")? {
        [low @ 0x80..=0xff, high, rest @ ..] => {
            (usize::from(low & 0x7f) | usize::from(*high) << 7, rest)
        }
        [length, rest @ ..] => (usize::from(*length), rest),
        [] => return None,
    };
    web_link(str::from_utf8(rest.get(..length)?).ok()?, None)
}

/// Parses an http or https link, and makes a relative one absolute with `base`. Every link in an edition comes through
/// here, so that none can be `javascript:` or `file:`.
pub fn web_link(text: &str, base: Option<&Url>) -> Option<Url> {
    let text = text.trim();
    if text.is_empty() {
        return None;
    }
    let url = Url::options().base_url(base).parse(text).ok();
    url.filter(|url| matches!(url.scheme(), "http" | "https"))
}
