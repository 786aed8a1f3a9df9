//! Finds a file's link on a project page of the simple index, in JSON (PEP 691) or HTML (PEP 503).

use percent_encoding::percent_decode_str;
use serde::Deserialize;
use url::Url;

#[derive(Deserialize)]
struct JsonPage {
    files: Vec<JsonFile>,
}

#[derive(Deserialize)]
struct JsonFile {
    filename: String,
    url: String,
}

pub(crate) fn find_link(page: &str, page_url: &Url, file: &str) -> Result<Option<Url>, String> {
    // The text decides the format, because plain file servers send any content type.
    let page = page.trim_start_matches('\u{feff}').trim_start();
    if page.starts_with('{') { find_in_json(page, page_url, file) } else { find_in_html(page, page_url, file) }
}

fn find_in_json(page: &str, page_url: &Url, file: &str) -> Result<Option<Url>, String> {
    let page: JsonPage = serde_json::from_str(page).map_err(|cause| cause.to_string())?;
    Ok(page.files.iter().filter(|entry| entry.filename == file).find_map(|entry| page_url.join(&entry.url).ok()))
}

fn find_in_html(page: &str, page_url: &Url, file: &str) -> Result<Option<Url>, String> {
    let document = tl::parse(page, tl::ParserOptions::default()).map_err(|cause| cause.to_string())?;
    let base = hrefs(&document, "base").find_map(|href| page_url.join(&href).ok());
    let base = base.as_ref().unwrap_or(page_url);
    Ok(hrefs(&document, "a").filter_map(|href| base.join(&href).ok()).find(|link| ends_in(link, file)))
}

fn hrefs<'a>(document: &'a tl::VDom<'a>, tag_name: &'a str) -> impl Iterator<Item = String> + 'a {
    let tags = document.nodes().iter().filter_map(tl::Node::as_tag);
    tags.filter(|tag| tag.name().as_bytes().eq_ignore_ascii_case(tag_name.as_bytes())).filter_map(|tag| {
        let (_, href) = tag.attributes().iter().find(|(name, _)| name.eq_ignore_ascii_case("href"))?;
        Some(html_escape::decode_html_entities(&href?).into_owned())
    })
}

fn ends_in(link: &Url, file: &str) -> bool {
    link.path().rsplit('/').next().is_some_and(|name| percent_decode_str(name).eq(file.bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn link(page: &str) -> Result<Option<String>, String> {
        let url = Url::parse("https://index.example/simple/a/").unwrap();
        find_link(page, &url, "a+b.whl").map(|link| link.map(String::from))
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
    fn other_pages_give_no_link() {
        for page in ["", "<", "<a href", "<a href=\"", "<!-- <a href='a+b.whl'> -->", &"<div>".repeat(100_000)] {
            assert_eq!(link(page).unwrap_or_default(), None);
        }
        assert!(link(r#"{"message": "sign in"}"#).is_err());
    }
}
