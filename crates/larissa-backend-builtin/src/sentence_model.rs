//! What a sentence-transformers folder does after its transformer.

use larissa_backend::BackendError;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::folder::Folder;
use crate::pool::Pooling;

const MODULES: &str = "modules.json";

#[derive(Deserialize)]
struct Module {
    path: String,
    #[serde(rename = "type")]
    class: String,
}

pub(crate) struct SentenceModel {
    pooling_file: String,
    /// Whether the file must be there.
    lists_pooling: bool,
    pub(crate) normalizes: bool,
}

impl SentenceModel {
    pub(crate) fn read(folder: Folder<'_>) -> Result<Self, BackendError> {
        let mut model =
            Self { pooling_file: "1_Pooling/config.json".to_owned(), lists_pooling: false, normalizes: false };
        for Module { path, class } in folder.json::<Vec<Module>>(MODULES)?.unwrap_or_default() {
            match class.rsplit('.').next().unwrap_or_default() {
                "Transformer" => {}
                "Normalize" => model.normalizes = true,
                "Pooling" if Folder::can_hold(&format!("{path}/config.json")) => {
                    (model.pooling_file, model.lists_pooling) = (format!("{path}/config.json"), true);
                }
                other => {
                    let what = format!("lists a {other} module at {path:?}, which the pool step cannot apply");
                    return Err(folder.fault(MODULES, what));
                }
            }
        }
        Ok(model)
    }

    /// The mean, if the folder does not say.
    pub(crate) fn pooling(&self, folder: Folder<'_>) -> Result<Pooling, BackendError> {
        let settings = match folder.json::<Map<String, Value>>(&self.pooling_file)? {
            Some(settings) => settings,
            None if self.lists_pooling => {
                return Err(folder.fault(&self.pooling_file, format_args!("is missing, though {MODULES} lists it")));
            }
            None => return Ok(Pooling::Mean),
        };
        let switched_on = settings.iter().filter(|(_, value)| value.as_bool() == Some(true));
        let modes: Vec<_> = match settings.get("pooling_mode") {
            Some(Value::String(mode)) => vec![mode.as_str()],
            Some(Value::Array(modes)) => modes.iter().filter_map(Value::as_str).collect(),
            _ => switched_on.filter_map(|(key, _)| key.strip_prefix("pooling_mode_")).collect(),
        };
        match modes[..] {
            ["mean" | "mean_tokens"] => Ok(Pooling::Mean),
            ["cls" | "cls_token"] => Ok(Pooling::Cls),
            ["max" | "max_tokens"] => Ok(Pooling::Max),
            ["lasttoken"] => Ok(Pooling::Last),
            _ => {
                let what = format!("asks for the pooling {modes:?}; expected just one of mean, cls, max and lasttoken");
                Err(folder.fault(&self.pooling_file, what))
            }
        }
    }
}
