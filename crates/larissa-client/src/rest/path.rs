//! Paths in which a name stays one segment, whatever it holds.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, PercentEncode, utf8_percent_encode};

use super::Result;
use crate::{ClientError, ModelRef};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub(super) fn model(model: ModelRef<'_>, action: &str) -> Result<String> {
    let name = segment("name", model.name)?;
    Ok(match model.version {
        "" => format!("/v2/models/{name}{action}"),
        version => format!("/v2/models/{name}/versions/{}{action}", segment("version", version)?),
    })
}

pub(super) fn repository(model: &str, action: &str) -> Result<String> {
    Ok(format!("/v2/repository/models/{}{action}", segment("name", model)?))
}

fn segment<'a>(what: &str, text: &'a str) -> Result<PercentEncode<'a>> {
    // Proxies resolve these even when they are escaped.
    if matches!(text, "" | "." | "..") {
        return Err(ClientError::request(format_args!("{text:?} cannot be a model's {what}")));
    }
    Ok(utf8_percent_encode(text, ESCAPED))
}
