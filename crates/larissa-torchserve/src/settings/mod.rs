//! What `config.properties` says.

mod address;
mod keys;
mod properties;
mod start_up;

use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use larissa_archive::Tuning;
use regex::Regex;
use serde_json::Value;

pub use self::address::Address;
pub use self::properties::Properties;
use self::start_up::Listing;
use crate::prediction::Envelope;
use crate::registry::Registration;

/// A setting that cannot be used, with where it was made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{origin}: {problem}")]
pub struct SettingsError {
    origin: String,
    problem: String,
}

impl SettingsError {
    pub(crate) fn new(origin: &str, problem: impl Display) -> Self {
        Self { origin: origin.to_owned(), problem: problem.to_string() }
    }
}

/// [`Properties`], checked and with TorchServe's defaults.
///
/// The public fields are for whoever opens the ports and makes the backend. [`TorchServe`](crate::TorchServe) acts on
/// the rest.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// `inference_address`.
    pub inference: Address,
    /// `management_address`, which may be the same.
    pub management: Address,
    /// `metrics_address`, unless `enable_metrics_api` is off.
    pub metrics: Option<Address>,
    /// `grpc_inference_address` and its port.
    pub grpc_inference: Address,
    /// `grpc_management_address` and its port.
    pub grpc_management: Address,
    /// `certificate_file` and `private_key_file`. They are there if any address is secure.
    pub certificate_and_key: Option<(PathBuf, PathBuf)>,
    /// `cors_allowed_origin`.
    pub cors_origins: Vec<String>,
    /// `cors_allowed_methods`.
    pub cors_methods: Option<String>,
    /// `cors_allowed_headers`.
    pub cors_headers: Option<String>,
    /// `number_of_netty_threads`.
    pub io_threads: Option<u16>,
    /// The opposite of `disable_system_metrics`.
    pub reports_host: bool,
    /// `python`.
    pub python: Option<PathBuf>,
    /// `install_py_dep_per_model`.
    pub installs_requirements: bool,
    /// `limit_max_image_pixels`.
    pub limits_image_pixels: bool,
    /// `decode_input_request`.
    pub decodes_bodies: bool,
    /// `max_request_size`.
    pub max_request_bytes: usize,
    /// `number_of_gpu`. Lower it to the number that there are.
    pub gpus: Option<u16>,
    /// A sentence for each setting that has no effect.
    pub warnings: Vec<String>,
    hidden_variables: Vec<Regex>,
    pub(crate) max_response_bytes: usize,
    pub(crate) store: PathBuf,
    pub(crate) start_up: Vec<Registration>,
    pub(crate) listed: Listing,
    pub(crate) defaults: Tuning,
    pub(crate) default_handler: Option<String>,
    pub(crate) envelope: Option<Envelope>,
    pub(crate) allowed_urls: Vec<Regex>,
    pub(crate) has_model_api: bool,
    /// `None` if no call needs a token.
    pub(crate) token_life: Option<Duration>,
    pub(crate) unregister_timeout: Duration,
}

impl Settings {
    /// Fails at the first value that is wrong. An unknown key only adds a warning.
    pub fn new(properties: Properties) -> Result<Self, SettingsError> {
        let read = Reader(&properties);
        let mut warnings = [properties.warnings.clone(), read.unused()].concat();
        let store: PathBuf = read.parsed("model_store")?.unwrap_or_else(|| ".".into());
        read.with("model_store", |_| store.read_dir().map_err(|error| error.to_string()))?;
        let json = |text: &str| serde_json::from_str::<Value>(text).map_err(|error| format!("it is not JSON: {error}"));
        let listed = read.with("models", |text| start_up::listing(&json(text)?, &mut warnings))?;
        let snapshot = read.with("model_snapshot", |text| {
            start_up::of_snapshot(start_up::listing(&json(text)?["models"], &mut warnings)?)
        })?;
        let named = read.with("load_models", |list| start_up::of_list(list, &store))?;
        if snapshot.is_some() && named.as_ref().is_some_and(|named| !named.is_empty()) {
            warnings.push(read.without_effect("load_models", "model_snapshot says which models to load"));
        }

        let mut defaults = Tuning::default();
        defaults.min_workers = read.parsed("default_workers_per_model")?.filter(|&count| count > 0);
        defaults.response_timeout = Some(read.positive("default_response_timeout")?.unwrap_or(120));
        defaults.startup_timeout = Some(read.positive("default_startup_timeout")?.unwrap_or(600));
        defaults.job_queue_size = Some(read.positive("job_queue_size")?.unwrap_or(100));
        let minutes = |text: &str| Duration::try_from_secs_f64(text.parse::<f64>().ok()?.min(1e9) * 60.0).ok();
        let token_life =
            read.with("token_expiration_min", |text| minutes(text).ok_or("expected a number, 0 or more"))?;
        let http = |key, port| Ok::<_, SettingsError>(read.with(key, Address::parse)?.unwrap_or(Address::port(port)));
        let grpc = |host, key, port| {
            let (host, port) = (read.parsed(host)?, read.parsed(key)?.unwrap_or(port));
            Ok::<_, SettingsError>(Address { host, port, is_secure: read.switch("enable_grpc_ssl", false)? })
        };
        let settings = Self {
            inference: http("inference_address", 8080)?,
            management: http("management_address", 8081)?,
            metrics: read.switch("enable_metrics_api", true)?.then_some(http("metrics_address", 8082)?),
            grpc_inference: grpc("grpc_inference_address", "grpc_inference_port", 7070)?,
            grpc_management: grpc("grpc_management_address", "grpc_management_port", 7071)?,
            certificate_and_key: read.parsed("certificate_file")?.zip(read.parsed("private_key_file")?),
            cors_origins: read.list("cors_allowed_origin").map(str::to_owned).collect(),
            cors_methods: read.parsed("cors_allowed_methods")?,
            cors_headers: read.parsed("cors_allowed_headers")?,
            io_threads: read.parsed("number_of_netty_threads")?.filter(|&count| count > 0),
            reports_host: !read.switch("disable_system_metrics", false)?,
            python: read.parsed("python")?,
            installs_requirements: read.switch("install_py_dep_per_model", false)?,
            limits_image_pixels: read.switch("limit_max_image_pixels", true)?,
            decodes_bodies: read.switch("decode_input_request", true)?,
            max_request_bytes: read.parsed("max_request_size")?.unwrap_or(6_553_500),
            gpus: read.parsed("number_of_gpu")?,
            hidden_variables: read.with("blacklist_env_vars", whole_match)?.into_iter().collect(),
            max_response_bytes: read.parsed("max_response_size")?.unwrap_or(usize::MAX),
            start_up: snapshot.or(named).unwrap_or_default(),
            listed: listed.unwrap_or_default(),
            default_handler: read.parsed("default_service_handler")?,
            envelope: read.parsed("service_envelope")?,
            allowed_urls: read
                .with("allowed_urls", |_| read.list("allowed_urls").map(whole_match).collect::<Result<_, _>>())?
                .unwrap_or_default(),
            has_model_api: read.switch("enable_model_api", false)?,
            token_life: (!read.switch("disable_token_authorization", false)?)
                .then_some(token_life.unwrap_or(Duration::from_secs(3600))),
            unregister_timeout: Duration::from_secs(
                read.parsed::<u32>("unregister_model_timeout")?.unwrap_or(120).into(),
            ),
            store,
            defaults,
            warnings,
        };
        let ports = [&settings.inference, &settings.management, &settings.grpc_inference];
        if ports.into_iter().chain(&settings.metrics).any(|it| it.is_secure) && settings.certificate_and_key.is_none() {
            return Err(SettingsError::new(
                "config.properties",
                "TLS needs certificate_file and private_key_file, in PEM",
            ));
        }
        Ok(settings)
    }

    /// Whether calls need a token.
    pub fn has_tokens(&self) -> bool {
        self.token_life.is_some()
    }

    /// Whether `blacklist_env_vars` keeps a variable from the workers.
    pub fn hides_variable(&self, name: &str) -> bool {
        self.hidden_variables.iter().any(|pattern| pattern.is_match(name))
    }
}

fn is_known(key: &str) -> bool {
    keys::HONOURED.contains(&key) || keys::why_without_effect(key).is_some()
}

fn whole_match(pattern: &str) -> Result<Regex, regex::Error> {
    // Alone first, so that a stray bracket cannot pair with those around it.
    Regex::new(pattern).and_then(|_| Regex::new(&format!("^(?:{pattern})$")))
}

#[derive(Clone, Copy)]
struct Reader<'a>(&'a Properties);

impl<'a> Reader<'a> {
    fn with<T, E: Display>(
        self,
        key: &str,
        read: impl FnOnce(&str) -> Result<T, E>,
    ) -> Result<Option<T>, SettingsError> {
        let refuse =
            |value, error| SettingsError::new(self.origin(key), format_args!("{key} cannot be `{value:.80}`: {error}"));
        self.0.get(key).map(|value| read(value).map_err(|error| refuse(value, error))).transpose()
    }

    fn parsed<T: FromStr<Err: Display>>(self, key: &str) -> Result<Option<T>, SettingsError> {
        self.with(key, str::parse)
    }

    fn positive(self, key: &str) -> Result<Option<u32>, SettingsError> {
        Ok(self.parsed::<std::num::NonZeroU32>(key)?.map(u32::from))
    }

    fn switch(self, key: &str, default: bool) -> Result<bool, SettingsError> {
        Ok(self
            .with(key, |text| text.to_ascii_lowercase().parse().map_err(|_| "expected true or false"))?
            .unwrap_or(default))
    }

    fn list(self, key: &str) -> impl Iterator<Item = &'a str> {
        self.0.get(key).unwrap_or_default().split(',').map(str::trim).filter(|item| !item.is_empty())
    }

    fn origin(self, key: &str) -> &'a str {
        self.0.entries.get(key).map_or("", |entry| &entry.origin)
    }

    fn without_effect(self, key: &str, why: &str) -> String {
        format!("{}: {key:.80} has no effect: {why}", self.origin(key))
    }

    fn unused(self) -> Vec<String> {
        let is_met = |key: &str| {
            keys::ALWAYS
                .iter()
                .any(|(it, value)| *it == key && self.0.get(key).is_some_and(|given| given.eq_ignore_ascii_case(value)))
        };
        let unused = self.0.entries.keys().filter(|key| !keys::HONOURED.contains(&key.as_str()) && !is_met(key));
        let warning = |key: &String| {
            let near = larissa_config::closest(key, keys::HONOURED).map(|near| format!("; did you mean {near}?"));
            let unknown = format!("TorchServe has no such setting{}", near.unwrap_or_default());
            self.without_effect(key, keys::why_without_effect(key).unwrap_or(&unknown))
        };
        unused.take(100).map(warning).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reading(text: &str) -> Result<Settings, SettingsError> {
        Settings::new(Properties::parse("f", text)?)
    }

    #[test]
    fn a_wrong_value_is_refused_at_its_line() {
        let wrong = [
            "job_queue_size=0",
            "inference_address=8080",
            "enable_model_api=1",
            "service_envelope=mine",
            "models={",
            r#"model_snapshot={"models":{"a":{"1":{}}}}"#,
            "allowed_urls=a)|(b",
            "token_expiration_min=-1",
            "model_store=/absent",
        ];
        for line in wrong {
            let (error, key) =
                (reading(&format!("\n{line}")).unwrap_err().to_string(), line.split('=').next().unwrap());
            assert!(error.starts_with(&format!("f:2: {key} cannot be")), "{error}");
        }
        assert!(reading("inference_address=https://localhost:1").unwrap_err().to_string().contains("certificate_file"));
    }

    #[test]
    fn a_key_is_found_in_any_letter_case() {
        let properties = Properties::new().set("Python", "first", "a").or_set("PYTHON", "second", "b");
        assert_eq!(properties.get("Python"), Some("first"));
    }

    #[test]
    fn a_setting_without_effect_is_reported() {
        let settings = reading("metrics_mode=prometheus\nvmargs=-Xmx1g\njob_que_size=4\njob_queue_size=4").unwrap();
        let unknown = "f:3: job_que_size has no effect: TorchServe has no such setting; did you mean job_queue_size?";
        assert_eq!(settings.warnings, [unknown, "f:2: vmargs has no effect: there is no Java"]);
    }
}
