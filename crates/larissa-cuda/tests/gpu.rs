//! On a real GPU. `cargo xtask test --gpu` runs these where there is one.

use larissa_cuda::{BufferPool, CudaError, Gpu, Monitor, SharedMemory, device_count, driver_version};

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn every_gpu_opens_and_one_past_the_last_does_not() {
    assert!(driver_version().unwrap() >= 12_000);
    let count = device_count().unwrap();
    for ordinal in 0..count {
        let gpu = Gpu::open(ordinal).unwrap();
        assert!(!gpu.name().unwrap().is_empty());
        let streams = [gpu.stream().unwrap(), gpu.stream().unwrap()];
        assert_ne!(streams[0].as_raw(), streams[1].as_raw());
        streams[0].synchronize().unwrap();
    }
    assert!(matches!(Gpu::open(count), Err(CudaError::Driver { .. })));
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn pinned_buffers_are_reused_and_freed_on_any_thread() {
    let pool = BufferPool::pinned(&Gpu::open(0).unwrap());
    pool.take(3 << 20).unwrap().fill(7);
    let elsewhere = std::thread::spawn(move || {
        let reused = pool.take(1 << 20).unwrap().iter().all(|&byte| byte == 7);
        (reused, pool.take(64 << 20).unwrap().len())
    });
    assert_eq!(elsewhere.join().unwrap(), (true, 64 << 20));
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn every_gpu_has_a_reading() {
    let readings = Monitor::open().unwrap().read();
    assert_eq!(readings.len(), device_count().unwrap() as usize);
    for reading in readings {
        assert!(reading.uuid.starts_with("GPU-") && reading.uuid.len() == 40, "{reading:?}");
        assert!(reading.memory_used.unwrap() < reading.memory_total.unwrap(), "{reading:?}");
        assert!(reading.utilization.is_none_or(|share| (0.0..=1.0).contains(&share)), "{reading:?}");
    }
}

/// The driver does not let a process open its own handle, so this test runs itself as the other process.
#[test]
#[ignore = "needs an NVIDIA GPU"]
fn shared_memory_is_seen_by_another_process() {
    const HANDLE: &str = "LARISSA_TEST_HANDLE";
    let (gpu, mut seen) = (Gpu::open(0).unwrap(), [0; 4]);
    if let Ok(handle) = std::env::var(HANDLE) {
        let handle: Vec<u8> = handle.split(',').map(|byte| byte.parse().unwrap()).collect();
        let memory = SharedMemory::open(&gpu, &handle).unwrap();
        assert!(matches!(memory.read(memory.byte_count(), &mut seen), Err(CudaError::OutOfRange { .. })));
        memory.read(8, &mut seen).unwrap();
        seen.reverse();
        return memory.write(16, &seen).unwrap();
    }
    let memory = SharedMemory::allocate(&gpu, 4096).unwrap();
    memory.write(8, &[1, 2, 3, 4]).unwrap();
    let handle: Vec<_> = memory.handle().iter().map(u8::to_string).collect();
    let mut other = std::process::Command::new(std::env::current_exe().unwrap());
    other.args(["--ignored", "shared_memory_is_seen_by_another_process"]).env(HANDLE, handle.join(","));
    assert!(other.status().unwrap().success());
    memory.read(16, &mut seen).unwrap();
    assert_eq!(seen, [4, 3, 2, 1]);
}

#[test]
fn every_way_in_agrees_on_whether_there_is_a_gpu() {
    let absence = device_count().err();
    assert_eq!(Gpu::open(0).err(), absence);
    if absence == Some(CudaError::NoDriver) {
        assert_eq!((driver_version().err(), Monitor::open().err()), (absence.clone(), absence));
    }
}
