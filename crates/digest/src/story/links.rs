//! The page that a link stands for, behind redirectors and tracking.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use html_escape::decode_html_entities;
use itertools::Itertools;
use url::Url;

use guard_base::pattern::Pattern;

use crate::settings::source::web_link;

static TRACKING: Pattern = Pattern::new(
    r"^(?:(?:utm|mtm|pk|ns)_\w+|at_(?:medium|campaign\w*|custom\d|format|link_\w+|ptr_\w+|bbc_team)
      |xtor|xtref|fbclid|gclid|dclid|msclkid|mc_cid|mc_eid|ref_src|igshid|cmpid|cmp|ocid|ncid|icid|smid|smtyp|ito
      |_hsenc|_hsmi|mkt_tok|wt_mc|wt\.mc_id|guccounter|traffic_source)(?:=|$)
      |^(?:ref|src|source|from|mod|partner|emc)=(?:rss|feed|atom)",
);
static GOOGLE: Pattern =
    Pattern::new(r"^(?:www\.|news\.)?google\.(?:com|com?\.[a-z]{2}|[a-z]{2})$");
static POSTED: Pattern = Pattern::new(r#"<a href="([^"]+)">\s*\[link\]"#);
const MOST_REDIRECTORS: usize = 3;

pub fn is_under(link: &Url, domain: &str) -> bool {
    let rest = link.host_str().and_then(|host| host.strip_suffix(domain));
    rest.is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

pub fn direct(link: &Url) -> Url {
    let mut link = std::iter::successors(Some(link.clone()), wrapped)
        .take(MOST_REDIRECTORS + 1)
        .last()
        .unwrap_or(link.clone());
    let query = link.query().map(|query| {
        query
            .split('&')
            .filter(|pair| !TRACKING.is_in(pair))
            .join("&")
    });
    link.set_query(query.as_deref().filter(|query| !query.is_empty()));
    if link
        .fragment()
        .is_some_and(|fragment| fragment.contains('=') && TRACKING.is_in(fragment))
    {
        link.set_fragment(None);
    }
    link
}

/// Reddit's feeds link to the comments, and name the page in the item's text.
pub fn posted_on_reddit(link: &Url, html: &str) -> Option<Url> {
    let address = is_under(link, "reddit.com").then(|| POSTED.value(html))??;
    let page = direct(&web_link(&decode_html_entities(address), None)?);
    (!is_under(&page, "reddit.com") && !is_under(&page, "redd.it")).then_some(page)
}

fn wrapped(link: &Url) -> Option<Url> {
    let is_google = GOOGLE.is_in(link.host_str()?);
    if is_under(link, "out.reddit.com") || (is_google && link.path().ends_with("/url")) {
        let mut addresses = link
            .query_pairs()
            .filter(|(name, _)| name == "url" || name == "q");
        return addresses.find_map(|(_, address)| web_link(&address, None));
    }
    is_google.then(|| in_article_id(link.path().split_once("/articles/")?.1))?
}

/// Google News' older ids are a protocol buffer whose second field is the address. The newer ones hide it.
fn in_article_id(id: &str) -> Option<Url> {
    let bytes = URL_SAFE_NO_PAD.decode(id.trim_end_matches('=')).ok()?;
    let (length, rest) = match bytes.strip_prefix(b"\x08\x13\x22")? {
        [low @ 0x80..=0xff, high, rest @ ..] => {
            (usize::from(low & 0x7f) | usize::from(*high) << 7, rest)
        }
        [length, rest @ ..] => (usize::from(*length), rest),
        [] => return None,
    };
    web_link(str::from_utf8(rest.get(..length)?).ok()?, None)
}
