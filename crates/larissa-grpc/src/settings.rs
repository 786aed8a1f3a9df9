//! The methods of the trace and logging extensions.

use larissa_api::{Api, ApiError, Status};
use larissa_protocol::Parameter;
use larissa_protocol::grpc::pb;
use pb::log_settings_request::setting_value::ParameterChoice as Asked;
use pb::log_settings_response::setting_value::ParameterChoice as Told;

use crate::call::given;

pub(crate) async fn trace(api: &Api, asked: pb::TraceSettingRequest) -> Result<pb::TraceSettingResponse, ApiError> {
    let changes = asked.settings.into_iter().map(|(name, setting)| (name, setting.value)).collect();
    let settings = api.update_trace_settings(given(&asked.model_name), &changes)?.into_iter();
    let settings = settings.map(|(name, value)| {
        let mut setting = pb::trace_setting_response::SettingValue::default();
        setting.value = value;
        (name, setting)
    });
    let mut response = pb::TraceSettingResponse::default();
    response.settings = settings.collect();
    Ok(response)
}

pub(crate) async fn logging(api: &Api, asked: pb::LogSettingsRequest) -> Result<pb::LogSettingsResponse, ApiError> {
    let read = |(name, setting): (String, pb::log_settings_request::SettingValue)| match setting.parameter_choice {
        Some(Asked::BoolParam(on)) => Ok((name, on.into())),
        Some(Asked::Uint32Param(number)) => Ok((name, i64::from(number).into())),
        Some(Asked::StringParam(text)) => Ok((name, text.into())),
        _ => Err(ApiError::new(Status::InvalidArgument, format_args!("{name:.80}: it has no value"))),
    };
    let write = |(name, value)| {
        let mut setting = pb::log_settings_response::SettingValue::default();
        setting.parameter_choice = match value {
            Parameter::Bool(on) => Some(Told::BoolParam(on)),
            Parameter::Int(number) => u32::try_from(number).ok().map(Told::Uint32Param),
            Parameter::String(text) => Some(Told::StringParam(text)),
            _ => None,
        };
        (name, setting)
    };
    let settings = api.update_log_settings(asked.settings.into_iter().map(read).collect::<Result<_, _>>()?)?;
    let mut response = pb::LogSettingsResponse::default();
    response.settings = settings.into_iter().map(write).collect();
    Ok(response)
}
