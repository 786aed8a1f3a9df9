//! Finds a file's link on a project page of the simple index, in JSON (PEP 691) or HTML (PEP 503).

use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::Value;
use tl::HTMLTag as Tag;
use url::Url;

pub(crate) struct Link {
    pub(crate) url: Url,
    pub(crate) is_yanked: bool,
}

#[derive(Deserialize)]
struct JsonVersion {
    #[serde(default)]
    meta: Value,
}

#[derive(Deserialize)]
struct JsonPage {
    files: Vec<JsonFile>,
}

#[derive(Deserialize)]
struct JsonFile {
    filename: String,
    url: String,
    /// A truth value, or the reason.
    #[serde(default)]
    yanked: Value,
}

pub(crate) fn find_link(page: &str, page_url: &Url, file: &str) -> Result<Option<Link>, String> {
    // The text decides the format, because plain file servers send any content type.
    let page = page.trim_start_matches('\u{feff}').trim_start();
    if page.starts_with('{') { find_in_json(page, page_url, file) } else { find_in_html(page, page_url, file) }
}

fn find_in_json(page: &str, page_url: &Url, file: &str) -> Result<Option<Link>, String> {
    let JsonVersion { meta } = serde_json::from_str(page).map_err(|cause| cause.to_string())?;
    check_version(meta["api-version"].as_str())?;
    let page: JsonPage = serde_json::from_str(page).map_err(|cause| cause.to_string())?;
    Ok(page.files.iter().filter(|entry| entry.filename == file).find_map(|JsonFile { url, yanked, .. }| {
        Some(Link { url: page_url.join(url).ok()?, is_yanked: yanked.is_string() || *yanked == true })
    }))
}

fn find_in_html(page: &str, page_url: &Url, file: &str) -> Result<Option<Link>, String> {
    let document = tl::parse(page, tl::ParserOptions::default()).map_err(|cause| cause.to_string())?;
    let is_version = |tag: &&Tag<'_>| attribute(tag, "name").as_deref() == Some("pypi:repository-version");
    check_version(tags(&document, "meta").find(is_version).and_then(|tag| attribute(tag, "content")).as_deref())?;
    let base = tags(&document, "base").find_map(|tag| page_url.join(&attribute(tag, "href")?).ok());
    let base = base.as_ref().unwrap_or(page_url);
    Ok(tags(&document, "a").find_map(|tag| {
        let url = base.join(&attribute(tag, "href")?).ok().filter(|url| ends_in(url, file))?;
        Some(Link { url, is_yanked: attribute(tag, "data-yanked").is_some() })
    }))
}

/// PEP 629 has a client refuse a later major version. A page that gives none is of version 1.0.
fn check_version(version: Option<&str>) -> Result<(), String> {
    match version.and_then(|version| version.split('.').next()?.trim().parse::<u64>().ok()) {
        Some(major @ 2..) => Err(format!("its version is {major}")),
        _ => Ok(()),
    }
}

fn tags<'a>(document: &'a tl::VDom<'a>, name: &'a str) -> impl Iterator<Item = &'a Tag<'a>> {
    let tags = document.nodes().iter().filter_map(tl::Node::as_tag);
    tags.filter(|tag| tag.name().as_bytes().eq_ignore_ascii_case(name.as_bytes()))
}

/// One with no value is empty.
fn attribute(tag: &Tag<'_>, wanted: &str) -> Option<String> {
    let (_, value) = tag.attributes().iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted))?;
    Some(html_escape::decode_html_entities(&value.unwrap_or_default()).into_owned())
}

fn ends_in(link: &Url, file: &str) -> bool {
    link.path().rsplit('/').next().is_some_and(|name| percent_decode_str(name).eq(file.bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn link(page: &str) -> Result<Option<String>, String> {
        let url = Url::parse("https://index.example/simple/a/").unwrap();
        find_link(page, &url, "a+b.whl").map(|link| link.map(|link| link.url.into()))
    }

    #[test]
    fn links_are_unescaped_and_resolved() {
        for (page, expected) in [
            (r#"<a href="a+b.whl.asc"></a><a href="../../f/a%2Bb.whl">x</a>"#, "https://index.example/f/a%2Bb.whl"),
            (r#"<A data-x=">=3" HREF='/a+b.whl?x=1&amp;y=2'>x</A>"#, "https://index.example/a+b.whl?x=1&y=2"),
            (r#"<base href="//files.example/f/"><a href=a+b.whl>x</a>"#, "https://files.example/f/a+b.whl"),
            (r#" {"files": [{"filename": "a+b.whl", "url": "7"}]}"#, "https://index.example/simple/a/7"),
        ] {
            assert_eq!(link(page).unwrap().as_deref(), Some(expected), "{page}");
        }
    }

    #[test]
    fn only_a_later_major_version_is_refused() {
        for (version, is_read) in [("1.0", true), ("1.99", true), ("2.0", false)] {
            let html = format!(r#"<meta name="pypi:repository-version" content="{version}"><a href="a+b.whl">x</a>"#);
            let files = r#""files": [{"filename": "a+b.whl", "url": "7"}]"#;
            let json = format!(r#"{{"meta": {{"api-version": "{version}"}}, {files}}}"#);
            for page in [html, json] {
                let expected = if is_read { Ok(true) } else { Err("its version is 2".to_owned()) };
                assert_eq!(link(&page).map(|link| link.is_some()), expected, "{page}");
            }
        }
    }

    #[test]
    fn a_yanked_file_is_found_and_marked() {
        let url = Url::parse("https://index.example/").unwrap();
        for (page, expected) in [
            (r#"<a href="a">a</a>"#, false),
            (r#"<a data-yanked href="a">a</a>"#, true),
            (r#"<a href="a" data-yanked="broken">a</a>"#, true),
            (r#"{"files": [{"filename": "a", "url": "a", "yanked": false}]}"#, false),
            (r#"{"files": [{"filename": "a", "url": "a", "yanked": true}]}"#, true),
            (r#"{"files": [{"filename": "a", "url": "a", "yanked": "broken"}]}"#, true),
        ] {
            assert_eq!(find_link(page, &url, "a").unwrap().map(|link| link.is_yanked), Some(expected), "{page}");
        }
    }

    #[test]
    fn other_pages_give_no_link() {
        for page in ["", "<", "<a href", "<a href=\"", "<!-- <a href='a+b.whl'> -->", &"<div>".repeat(100_000)] {
            assert_eq!(link(page).unwrap_or_default(), None);
        }
        assert!(link(r#"{"message": "sign in"}"#).is_err());
    }
}
