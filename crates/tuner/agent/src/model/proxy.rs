//! Picks the proxy for a model's server by curl's rules, and none for this machine.
//!
//! ureq's own choice is the first variable that is set, whatever the URL's scheme.

use std::net::IpAddr;

use ipnet::IpNet;
use planwright_base::host;
use planwright_base::problem::Problem;
use ureq::{Proxy, ProxyProtocol};
use url::{Host, Url};

pub(super) fn proxy_for(
    url: &Url,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Option<Proxy>, Problem> {
    let first_set = |names: &[&'static str]| {
        names.iter().find_map(|name| Some((*name, variable(name).filter(|it| !it.is_empty())?)))
    };
    let (name, ip) = match url.host() {
        Some(Host::Ipv4(ip)) => ("", Some(IpAddr::V4(ip))),
        Some(Host::Ipv6(ip)) => ("", Some(ip.to_canonical())),
        _ => (url.domain().unwrap_or_default().trim_end_matches('.'), None),
    };
    let is_local = url.host_str().is_some_and(host::is_local);
    let exempt = first_set(&["no_proxy", "NO_PROXY"]).unwrap_or_default().1.to_lowercase();
    let is_exempt = exempt.split([',', ' ']).any(|entry| {
        let entry = entry.trim_matches(['[', ']']);
        let network = entry.parse::<IpNet>().or(entry.parse::<IpAddr>().map(IpNet::from));
        entry == "*"
            || is_within(name, entry.trim_start_matches('*').trim_matches('.'))
            || network.ok().zip(ip).is_some_and(|(network, ip)| network.contains(&ip))
    });
    // A web server sets HTTP_PROXY from a request's header, so only the lower case counts.
    let setting = match url.scheme() {
        _ if is_local || is_exempt => None,
        "https" => first_set(&["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"]),
        _ => first_set(&["http_proxy", "all_proxy", "ALL_PROXY"]),
    };
    let Some((variable, setting)) = setting else { return Ok(None) };
    let is_http = |it: &Proxy| matches!(it.protocol(), ProxyProtocol::Http | ProxyProtocol::Https);
    // The setting is not quoted, since it may hold a password.
    Proxy::new(&setting).ok().filter(is_http).map(Some).ok_or_else(|| {
        Problem::new(
            format!("{variable} names no HTTP proxy"),
            "give one such as http://proxy:3128, or list the model's host in NO_PROXY",
        )
    })
}

fn is_within(name: &str, domain: &str) -> bool {
    !domain.is_empty()
        && name.strip_suffix(domain).is_some_and(|it| it.is_empty() || it.ends_with('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn choose(url: &str, variables: &str) -> Result<Option<String>, Problem> {
        let variable = |name: &str| {
            let mut settings = variables.split(' ').filter_map(|it| it.split_once('='));
            settings.find(|it| it.0 == name).map(|it| it.1.to_owned())
        };
        Ok(proxy_for(&url.parse().unwrap(), variable)?.map(|it| it.host().to_owned()))
    }

    #[test]
    fn the_scheme_picks_the_variable() {
        for (url, variables, proxy) in [
            ("http://m.test", "HTTPS_PROXY=a https_proxy=b HTTP_PROXY=c", None),
            ("http://m.test", "ALL_PROXY=a http_proxy=b", Some("b")),
            ("http://m.test", "ALL_PROXY=a http_proxy=", Some("a")),
            ("https://m.test", "http_proxy=a", None),
            ("https://m.test", "ALL_PROXY=a HTTPS_PROXY=http://me:pw@b:1", Some("b")),
            ("https://m.test", "HTTPS_PROXY=a https_proxy=b", Some("b")),
        ] {
            assert_eq!(choose(url, variables).unwrap().as_deref(), proxy, "{url} {variables}");
        }
        let refused = choose("https://m.test", "ALL_PROXY=socks5://me:pw@a").unwrap_err();
        assert_eq!(refused.cause, "ALL_PROXY names no HTTP proxy");
    }

    #[test]
    fn this_machine_and_exempt_hosts_get_none() {
        let variables = "ALL_PROXY=a NO_PROXY=.Corp.test,m.test,192.0.2.0/24,2001:db8::1";
        let direct = "localhost a.localhost. 127.0.0.2 127.1 0.0.0.0 [::1] [::ffff:127.0.0.1] \
                      corp.test a.corp.test a.m.test 192.0.2.7 [2001:db8::1]";
        for host in direct.split(' ') {
            assert_eq!(choose(&format!("http://{host}:1"), variables).unwrap(), None, "{host}");
        }
        for host in ["localhost.test", "am.test", "198.51.100.1"] {
            let url = format!("http://{host}");
            assert!(choose(&url, variables).unwrap().is_some(), "{host}");
            assert_eq!(choose(&url, "ALL_PROXY=a no_proxy=*").unwrap(), None);
        }
    }
}
