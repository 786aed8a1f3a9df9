use std::collections::HashSet;

use nvml_wrapper::Nvml;

use crate::CudaError;
use crate::driver::device_uuids;

/// Reads the visible GPUs' gauges through NVML, which comes with the driver.
#[derive(Debug)]
pub struct Monitor {
    nvml: Nvml,
    /// Each GPU's id, and its energy counter in millijoules when the monitor was opened.
    gpus: Vec<(String, Option<u64>)>,
}

/// One GPU at one moment. A value that the GPU does not report is `None`.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Reading {
    /// Its id, as `nvidia-smi -L` prints it.
    pub uuid: String,
    /// The share of the last moment in which a kernel ran, from 0 to 1.
    pub utilization: Option<f64>,
    /// Its memory in bytes.
    pub memory_total: Option<u64>,
    /// Its memory in use by any process, in bytes.
    pub memory_used: Option<u64>,
    /// Its draw in watts.
    pub power: Option<f64>,
    /// The most that it may draw, in watts.
    pub power_limit: Option<f64>,
    /// Joules used since the monitor was opened.
    pub energy: Option<f64>,
}

impl Monitor {
    /// Fails where there is no GPU to read.
    pub fn open() -> Result<Self, CudaError> {
        let (mut uuids, mut seen) = (device_uuids()?, HashSet::new());
        uuids.retain(|uuid| seen.insert(uuid.clone()));
        // The name without a version exists only where the toolkit is installed.
        let nvml = Nvml::builder().lib_path("libnvidia-ml.so.1".as_ref()).init();
        let nvml = nvml.map_err(|error| CudaError::Driver { action: "start NVML", reason: error.to_string() })?;
        let energy = |uuid: &str| nvml.device_by_uuid(uuid).and_then(|gpu| gpu.total_energy_consumption()).ok();
        let gpus = uuids.into_iter().map(|uuid| (energy(&uuid), uuid)).map(|(energy, uuid)| (uuid, energy)).collect();
        Ok(Self { nvml, gpus })
    }

    /// One reading for each visible GPU, in CUDA's order. MIG instances share the reading of their whole card.
    pub fn read(&self) -> Vec<Reading> {
        let read = |(uuid, first_energy): &(String, Option<u64>)| {
            let Ok(gpu) = self.nvml.device_by_uuid(uuid.as_str()) else {
                return Reading { uuid: uuid.clone(), ..Reading::default() };
            };
            let (memory, watts) = (gpu.memory_info().ok(), |milliwatts: u32| f64::from(milliwatts) / 1000.0);
            let energy = gpu.total_energy_consumption().ok().zip(*first_energy);
            Reading {
                uuid: uuid.clone(),
                utilization: gpu.utilization_rates().ok().map(|percent| f64::from(percent.gpu) / 100.0),
                memory_total: memory.as_ref().map(|memory| memory.total),
                memory_used: memory.map(|memory| memory.used),
                power: gpu.power_usage().ok().map(watts),
                power_limit: gpu.enforced_power_limit().ok().map(watts),
                energy: energy.map(|(now, first)| now.saturating_sub(first) as f64 / 1000.0),
            }
        };
        self.gpus.iter().map(read).collect()
    }
}
