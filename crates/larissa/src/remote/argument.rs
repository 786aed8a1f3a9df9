//! One input of `larissa infer`, as it was typed.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use anyhow::{Context, Result, bail};
use larissa_client::protocol::{InferRequest, Tensor, rest};
use larissa_config::decode_text;
use serde::de::IgnoredAny;

use super::npy;
use crate::terminal;

pub(super) const STDIN: &str = "-";

pub(super) struct Argument {
    /// The input that it is for, if that was said.
    pub(super) name: Option<String>,
    pub(super) value: Value,
}

pub(super) enum Value {
    Request(InferRequest),
    Array(Tensor),
    /// Elements, which cannot be read until their type is known.
    Json(String),
}

impl Argument {
    pub(super) fn read(text: &str) -> Result<Self> {
        let (name, source) = match text.split_once('=') {
            Some((name, source)) if !is_json(text) && !Path::new(text).is_file() => (Some(name.to_owned()), source),
            _ => (None, text),
        };
        let (origin, bytes) = match source {
            STDIN => ("standard input", read_stdin()?),
            _ if is_json(source) && !Path::new(source).is_file() => ("the request", source.into()),
            _ => (source, read_file(source)?),
        };
        Ok(Self { name, value: Value::parse(bytes).with_context(|| format!("cannot read {origin}"))? })
    }
}

impl Value {
    fn parse(bytes: Vec<u8>) -> Result<Self> {
        if bytes.starts_with(npy::MAGIC) {
            return npy::read(bytes).map(Self::Array);
        }
        let text = decode_text(&bytes);
        match text.trim() {
            "" => bail!("it is empty"),
            json if json.starts_with('{') => {
                report_unknown_keys(json);
                Ok(Self::Request(rest::decode_request(text.into(), None)?))
            }
            json if is_json(json) => Ok(Self::Json(text)),
            _ => bail!("it is neither JSON nor a .npy file"),
        }
    }
}

fn report_unknown_keys(request: &str) {
    let fields = serde_json::from_str::<BTreeMap<String, IgnoredAny>>(request).unwrap_or_default();
    for key in fields.keys().filter(|key| !["id", "parameters", "inputs", "outputs"].contains(&key.as_str())) {
        terminal::warn(format_args!("warning: a request has no field {key:?}, so it is not sent"));
    }
}

fn is_json(text: &str) -> bool {
    text.trim_start().starts_with(['[', '{', '"']) || matches!(text, "true" | "false") || text.parse::<f64>().is_ok()
}

fn read_stdin() -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes).context("cannot read standard input")?;
    Ok(bytes)
}

fn read_file(path: &str) -> Result<Vec<u8>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            bail!("there is no file {path:?}; to give the value itself, write JSON such as '[1, 2]' or '\"text\"'")
        }
        other => other.with_context(|| format!("cannot read {path}")),
    }
}
