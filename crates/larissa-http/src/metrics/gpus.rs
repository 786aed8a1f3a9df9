use larissa_cuda::Reading;

use super::exposition::{Exposition, Labels};

/// A family's name, type and meaning, and where to read it.
type Family = (&'static str, &'static str, &'static str, fn(&Reading) -> Option<f64>);

const FAMILIES: [Family; 6] = [
    ("nv_gpu_utilization", "gauge", "The busy share of the GPU, from 0 to 1", |gpu| gpu.utilization),
    ("nv_gpu_memory_total_bytes", "gauge", "The GPU's memory", |gpu| gpu.memory_total.map(|bytes| bytes as f64)),
    ("nv_gpu_memory_used_bytes", "gauge", "The GPU's memory in use", |gpu| gpu.memory_used.map(|bytes| bytes as f64)),
    ("nv_gpu_power_usage", "gauge", "The GPU's draw in watts", |gpu| gpu.power),
    ("nv_gpu_power_limit", "gauge", "The most that the GPU may draw, in watts", |gpu| gpu.power_limit),
    ("nv_energy_consumption", "counter", "Joules that the GPU has used since the server started", |gpu| gpu.energy),
];

pub(super) fn write(out: &mut Exposition, readings: &[Reading]) {
    for (name, kind, help, read) in FAMILIES {
        out.family(name, kind, help);
        for (gpu, value) in readings.iter().filter_map(|gpu| Some((gpu, read(gpu)?))) {
            out.sample("", &Labels::default().with("gpu_uuid", &gpu.uuid), value);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_gpu_reports_gets_a_sample() {
        let (mut out, mut gpu) = (Exposition::default(), Reading::default());
        (gpu.uuid, gpu.memory_total, gpu.utilization) = ("GPU-1".into(), Some(80 << 30), Some(0.25));
        write(&mut out, &[gpu]);
        let text = out.into_text();
        let samples: Vec<_> = text.lines().filter(|line| !line.starts_with('#')).collect();
        assert_eq!(
            samples,
            [
                r#"nv_gpu_utilization{gpu_uuid="GPU-1"} 0.25"#,
                r#"nv_gpu_memory_total_bytes{gpu_uuid="GPU-1"} 85899345920"#
            ]
        );
    }
}
