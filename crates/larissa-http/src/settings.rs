//! `/v2/logging` and `.../trace/setting`. A GET is a POST that changes nothing.

use std::collections::BTreeMap;

use http::Method;
use http::request::Parts;
use larissa_api::Api;
use larissa_protocol::Parameter;
use serde_json::Value;

use crate::body::{RequestBody, SMALL, read_json};
use crate::response::{Failure, Response, json};

pub(crate) async fn logging(api: &Api, head: &Parts, body: &mut impl RequestBody) -> Result<Response, Failure> {
    let typed = |(name, value): (String, Value)| {
        let wrong = |_| Failure::bad_request(format_args!("{name:.80}: expected a string, a number or a boolean"));
        Ok((name.clone(), serde_json::from_value::<Parameter>(value).map_err(wrong)?))
    };
    let changes = changes(api, head, body).await?.into_iter().map(typed).collect::<Result<_, Failure>>()?;
    Ok(json(&api.update_log_settings(changes)?))
}

pub(crate) async fn trace(
    api: &Api,
    model: Option<&str>,
    head: &Parts,
    body: &mut impl RequestBody,
) -> Result<Response, Failure> {
    let text = |value: Value| if let Value::String(text) = value { text } else { value.to_string() };
    let listed = |(name, value)| match value {
        Value::Null => (name, Vec::new()),
        Value::Array(values) => (name, values.into_iter().map(text).collect()),
        value => (name, vec![text(value)]),
    };
    let settings =
        api.update_trace_settings(model, &changes(api, head, body).await?.into_iter().map(listed).collect())?;
    let shown = |(name, values): (String, Vec<String>)| {
        let value = if name == "trace_level" { Value::from(values) } else { values.concat().into() };
        (name, value)
    };
    Ok(json(&settings.into_iter().map(shown).collect::<BTreeMap<_, _>>()))
}

async fn changes(api: &Api, head: &Parts, body: &mut impl RequestBody) -> Result<BTreeMap<String, Value>, Failure> {
    if head.method == Method::GET { Ok(BTreeMap::new()) } else { read_json(api, &head.headers, body, SMALL).await }
}
