//! The host's processors and memory, from `/proc`. Where there is none, these gauges are left out.

use std::fs::read_to_string;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::exposition::{Exposition, Labels};

pub(super) struct Host {
    interval: Duration,
    last: Mutex<Reading>,
}

struct Reading {
    at: Instant,
    ticks: Ticks,
    utilization: f64,
}

#[derive(Clone, Copy, Default)]
struct Ticks {
    busy: u64,
    total: u64,
}

impl Host {
    pub(super) fn new(interval: Duration) -> Self {
        let first = Reading { at: Instant::now(), ticks: cpu_ticks().unwrap_or_default(), utilization: 0.0 };
        Self { interval, last: Mutex::new(first) }
    }

    pub(super) fn write(&self, out: &mut Exposition) {
        let mut gauge = |name, help, value: Option<f64>| {
            if let Some(value) = value {
                out.family(name, "gauge", help);
                out.sample("", &Labels::default(), value);
            }
        };
        let memory = read_to_string("/proc/meminfo").unwrap_or_default();
        let [total, available] = ["MemTotal:", "MemAvailable:"].map(|key| {
            let kibibytes = memory.lines().find_map(|line| line.strip_prefix(key))?.split_whitespace().next()?;
            Some(kibibytes.parse::<f64>().ok()? * 1024.0)
        });
        gauge("nv_cpu_utilization", "The busy share of the host's processors, from 0 to 1", self.utilization());
        gauge("nv_cpu_memory_total_bytes", "The host's memory", total);
        gauge(
            "nv_cpu_memory_used_bytes",
            "The host's memory in use",
            total.zip(available).map(|(all, free)| all - free),
        );
    }

    fn utilization(&self) -> Option<f64> {
        let (ticks, mut last) = (cpu_ticks()?, self.last.lock().unwrap_or_else(PoisonError::into_inner));
        if last.at.elapsed() >= self.interval && ticks.total > last.ticks.total {
            let share = ticks.busy.saturating_sub(last.ticks.busy) as f64 / (ticks.total - last.ticks.total) as f64;
            *last = Reading { at: Instant::now(), ticks, utilization: share.min(1.0) };
        }
        Some(last.utilization)
    }
}

fn cpu_ticks() -> Option<Ticks> {
    let text = read_to_string("/proc/stat").ok()?;
    let columns = text.lines().next()?.split_whitespace().skip(1).map_while(|ticks| ticks.parse::<u64>().ok());
    let [user, nice, system, idle, io_wait, irq, soft_irq, steal] = *columns.collect::<Vec<_>>().first_chunk()?;
    let busy = user + nice + system + irq + soft_irq + steal;
    Some(Ticks { busy, total: busy + idle + io_wait })
}
