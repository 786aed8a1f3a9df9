use crate::reflect::{choice, message};

message! {
    /// Some identical instances of a model.
    InstanceGroup {
        /// A name for messages.
        name: String,
        /// Where they run.
        kind: InstanceKind,
        /// How many there are on each device.
        count: i32,
        /// What each needs before it may run.
        rate_limiter: Option<RateLimiter>,
        /// The GPUs used. Empty means all.
        gpus: Vec<i32>,
        /// Further accelerators that TensorRT may use.
        secondary_devices: Vec<SecondaryDevice>,
        /// TensorRT optimisation profiles.
        profile: Vec<String>,
        /// Whether they are loaded but given no work.
        passive: bool,
        /// The name of a NUMA policy set on the command line.
        host_policy: String,
    }

    /// What an instance needs before it may run.
    RateLimiter {
        /// Shared resources that it holds while running.
        resources: Vec<Resource>,
        /// Its turn comes once in this many.
        priority: u32,
    }

    /// A counted resource that instances share.
    Resource {
        /// Any name.
        name: String,
        /// Whether it is shared by all devices, instead of counted on each.
        global: bool,
        /// How many units are needed.
        count: u32,
    }

    /// An accelerator beside the main device.
    SecondaryDevice {
        /// Its kind.
        kind: SecondaryDeviceKind,
        /// Its number.
        device_id: i64,
    }
}

choice! {
    /// Where instances run.
    InstanceKind {
        /// On GPUs if there are any, else on the CPU.
        Auto = "KIND_AUTO",
        Gpu = "KIND_GPU",
        Cpu = "KIND_CPU",
        /// Wherever the model puts itself.
        Model = "KIND_MODEL",
    }

    /// The kind of a [`SecondaryDevice`].
    SecondaryDeviceKind {
        Nvdla = "KIND_NVDLA",
    }
}

impl InstanceGroup {
    /// A group with nothing set but these.
    pub fn new(kind: InstanceKind, count: i32) -> Self {
        Self { kind, count, ..Self::default() }
    }
}
