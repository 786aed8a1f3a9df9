//! `/v2/systemsharedmemory/...` and `/v2/cudasharedmemory/...`.

use std::borrow::Cow;

use http::HeaderMap;
use larissa_api::Api;
use larissa_protocol::{CudaRegion, SystemRegion};
use percent_encoding::percent_decode_str;

use crate::body::{RequestBody, SMALL, read_json};
use crate::offload::offload;
use crate::response::{Failure, JSON, Response, json, ok};

pub(crate) struct Call<'a> {
    is_cuda: bool,
    /// `None` means all.
    region: Option<Cow<'a, str>>,
    verb: Verb,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verb {
    Status,
    Register,
    Unregister,
}

impl<'a> Call<'a> {
    pub(crate) fn parse(path: &'a str) -> Option<Self> {
        let cuda = path.strip_prefix("/v2/cudasharedmemory/");
        let rest = cuda.or_else(|| path.strip_prefix("/v2/systemsharedmemory/"))?;
        let (region, verb) = match rest.strip_prefix("region/") {
            Some(rest) => {
                rest.split_once('/').map(|(name, verb)| (Some(percent_decode_str(name).decode_utf8_lossy()), verb))?
            }
            None => (None, rest),
        };
        let verb = match verb {
            "status" => Verb::Status,
            "register" if region.is_some() => Verb::Register,
            "unregister" => Verb::Unregister,
            _ => return None,
        };
        Some(Self { is_cuda: cuda.is_some(), region, verb })
    }

    pub(crate) fn only_reads(&self) -> bool {
        self.verb == Verb::Status
    }

    pub(crate) async fn answer(
        self,
        api: &Api,
        headers: &HeaderMap,
        body: &mut impl RequestBody,
    ) -> Result<Response, Failure> {
        let name = self.region.as_deref();
        match (self.verb, self.is_cuda) {
            (Verb::Status, false) => return Ok(json(&api.system_regions(name)?)),
            (Verb::Status, true) => return Ok(json(&api.cuda_regions(name)?)),
            (Verb::Unregister, false) => api.unregister_system_regions(name),
            (Verb::Unregister, true) => api.unregister_cuda_regions(name),
            (Verb::Register, false) => {
                let mut region: SystemRegion = read_json(api, headers, body, SMALL).await?;
                region.name = name.unwrap_or_default().to_owned();
                api.register_system_region(region)?;
            }
            (Verb::Register, true) => {
                let (mut region, api): (CudaRegion, _) = (read_json(api, headers, body, SMALL).await?, api.clone());
                region.name = name.unwrap_or_default().to_owned();
                offload(true, move || Ok(api.register_cuda_region(region)?)).await?;
            }
        }
        Ok(ok(JSON, Vec::new()))
    }
}
