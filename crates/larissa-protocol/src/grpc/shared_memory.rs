use super::pb;
use crate::{CudaRegion, SystemRegion};

impl From<pb::SystemSharedMemoryRegisterRequest> for SystemRegion {
    fn from(
        pb::SystemSharedMemoryRegisterRequest { name, key, offset, byte_size }: pb::SystemSharedMemoryRegisterRequest,
    ) -> Self {
        Self { name, key, offset, byte_size }
    }
}

impl From<pb::CudaSharedMemoryRegisterRequest> for CudaRegion {
    fn from(asked: pb::CudaSharedMemoryRegisterRequest) -> Self {
        Self {
            name: asked.name,
            raw_handle: asked.raw_handle.into(),
            device_id: asked.device_id,
            byte_size: asked.byte_size,
        }
    }
}

impl From<Vec<SystemRegion>> for pb::SystemSharedMemoryStatusResponse {
    fn from(regions: Vec<SystemRegion>) -> Self {
        let entry = |SystemRegion { name, key, offset, byte_size }| {
            (name.clone(), pb::system_shared_memory_status_response::RegionStatus { name, key, offset, byte_size })
        };
        Self { regions: regions.into_iter().map(entry).collect() }
    }
}

impl From<Vec<CudaRegion>> for pb::CudaSharedMemoryStatusResponse {
    fn from(regions: Vec<CudaRegion>) -> Self {
        let entry = |CudaRegion { name, device_id, byte_size, .. }| {
            let device_id = device_id.unsigned_abs();
            (name.clone(), pb::cuda_shared_memory_status_response::RegionStatus { name, device_id, byte_size })
        };
        Self { regions: regions.into_iter().map(entry).collect() }
    }
}
