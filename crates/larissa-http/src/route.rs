use std::borrow::Cow;

use http::Method;
use larissa_api::Category;
use percent_encoding::percent_decode_str;

/// What a path asks for.
pub(crate) enum Route<'a> {
    Live,
    Ready,
    ServerMetadata,
    AllStatistics,
    Model { name: Cow<'a, str>, version: Option<&'a str>, action: Action },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Action {
    Metadata,
    Ready,
    Config,
    Statistics,
    Infer,
}

impl<'a> Route<'a> {
    pub(crate) fn parse(path: &'a str) -> Option<Self> {
        match path {
            "/v2" => Some(Self::ServerMetadata),
            "/v2/health/live" => Some(Self::Live),
            "/v2/health/ready" => Some(Self::Ready),
            "/v2/models/stats" => Some(Self::AllStatistics),
            _ => Self::parse_model(path.strip_prefix("/v2/models/")?),
        }
    }

    fn parse_model(path: &'a str) -> Option<Self> {
        let mut segments = path.split('/').peekable();
        let name = percent_decode_str(segments.next()?).decode_utf8_lossy();
        let version = if segments.next_if_eq(&"versions").is_some() { Some(segments.next()?) } else { None };
        let action = match segments.next() {
            None => Action::Metadata,
            Some("infer") => Action::Infer,
            Some("ready") => Action::Ready,
            Some("config") => Action::Config,
            Some("stats") => Action::Statistics,
            Some(_) => return None,
        };
        segments.next().is_none().then_some(Self::Model { name, version, action })
    }

    pub(crate) fn method(&self) -> Method {
        if matches!(self, Self::Model { action: Action::Infer, .. }) { Method::POST } else { Method::GET }
    }

    pub(crate) fn category(&self) -> Category {
        match self {
            Self::Live | Self::Ready | Self::Model { action: Action::Ready, .. } => Category::Health,
            Self::ServerMetadata | Self::Model { action: Action::Metadata, .. } => Category::Metadata,
            Self::AllStatistics | Self::Model { action: Action::Statistics, .. } => Category::Statistics,
            Self::Model { action: Action::Config, .. } => Category::ModelConfig,
            Self::Model { action: Action::Infer, .. } => Category::Inference,
        }
    }
}
