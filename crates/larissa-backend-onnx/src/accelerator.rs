//! The parameters of a config's `gpu_execution_accelerator`, on their way to a provider.

use std::collections::BTreeMap;

use larissa_backend::LoadContext;
use larissa_backend::config::Problem;

/// Provider options that a config cannot set, without TensorRT's prefix.
const WITHHELD: [&str; 12] = [
    // Placement decides these.
    "device_id",
    "has_user_compute_stream",
    "user_compute_stream",
    // A captured graph would go on using the first batch's buffers, whatever later batches bind.
    "enable_cuda_graph",
    "cuda_graph_enable",
    // The provider would take these for addresses.
    "gpu_external_alloc",
    "gpu_external_free",
    "gpu_external_empty_cache",
    "onnx_bytestream",
    "onnx_bytestream_size",
    "external_data_bytestream",
    "external_data_bytestream_size",
];

pub(crate) struct GpuAccelerator {
    /// Where it is in the config.
    pub(crate) field: String,
    pub(crate) parameters: BTreeMap<String, String>,
}

impl GpuAccelerator {
    /// The first with this name, which then counts as honoured. A provider itself refuses a key that it does not know.
    pub(crate) fn find(context: &LoadContext, name: &str) -> Result<Option<Self>, Problem> {
        let all = context.config().optimization.iter().flat_map(|optimization| &optimization.execution_accelerators);
        let mut all = all.flat_map(|all| all.gpu_execution_accelerator.iter().enumerate());
        let Some((index, accelerator)) = all.find(|(_, it)| it.name.eq_ignore_ascii_case(name)) else {
            return Ok(None);
        };
        let field = format!("optimization.execution_accelerators.gpu_execution_accelerator[{index}]");
        context.honour(&field);
        let mut parameters = BTreeMap::new();
        for (key, value) in &accelerator.parameters {
            // The bindings panic on it.
            if key.contains('\0') || value.contains('\0') {
                return Err(Problem::new(field, format!("parameter {key:?} holds a zero byte")));
            }
            if WITHHELD.contains(&key.trim_start_matches("trt_")) {
                let model = &context.config().name;
                tracing::warn!("model {model:?}: the parameter {key:?} of its accelerator {name:?} has no effect");
            } else {
                parameters.insert(key.clone(), value.trim().to_owned());
            }
        }
        Ok(Some(Self { field, parameters }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys_passed_on(key: &str, value: &str) -> Result<Vec<String>, Problem> {
        let config = format!(
            "optimization {{ execution_accelerators {{ gpu_execution_accelerator {{
                name: 'CUDA' parameters {{ key: '{key}' value: '{value}' }} }} }} }}"
        );
        let found = GpuAccelerator::find(&LoadContext::new(config.parse().unwrap(), "."), "cuda")?;
        Ok(found.unwrap().parameters.into_keys().collect())
    }

    #[test]
    fn options_that_would_break_a_run_do_not_reach_the_provider() {
        assert_eq!(keys_passed_on("use_tf32", "0").unwrap(), ["use_tf32"]);
        for key in ["enable_cuda_graph", "trt_cuda_graph_enable", "device_id", "gpu_external_alloc"] {
            assert!(keys_passed_on(key, "1").unwrap().is_empty(), "{key}");
        }
        assert!(keys_passed_on("use_tf32", r"\000").unwrap_err().to_string().contains("zero byte"));
    }
}
