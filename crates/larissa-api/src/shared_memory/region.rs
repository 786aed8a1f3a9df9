//! One registered region. Its bytes are copied and never mapped, so nothing that its owner does can cause a fault here.

use std::fs::File;
use std::os::unix::fs::FileExt;

use larissa_cuda::{Gpu, SharedMemory};
use larissa_protocol::{CudaRegion, SharedRange, SystemRegion};
use rustix::fs::Mode;
use rustix::shm;

pub(crate) enum Region {
    System(SystemRegion, File),
    Cuda(CudaRegion, SharedMemory),
}

impl Region {
    pub(super) fn open_system(region: SystemRegion) -> Result<Self, String> {
        let SystemRegion { key, offset, byte_size, .. } = &region;
        let opened = shm::open(format!("/{}", key.trim_start_matches('/')), shm::OFlags::RDWR, Mode::empty());
        let file = File::from(opened.map_err(|error| format!("cannot open the key {key:.200}: {error}"))?);
        let length = length_of(&file)?;
        if offset.checked_add(*byte_size).is_none_or(|end| end > length) {
            return Err(format!("{byte_size} bytes from {offset} do not fit in {key}, which has {length}"));
        }
        Ok(Self::System(region, file))
    }

    pub(super) fn open_cuda(region: CudaRegion) -> Result<Self, String> {
        let device = u32::try_from(region.device_id).map_err(|_| format!("there is no GPU {}", region.device_id))?;
        let memory = Gpu::open(device).and_then(|gpu| SharedMemory::open(&gpu, &region.raw_handle));
        let memory = memory.map_err(|error| error.to_string())?;
        if region.byte_size > memory.byte_count() as u64 {
            return Err(format!("its byte_size is {}, but its memory has {}", region.byte_size, memory.byte_count()));
        }
        Ok(Self::Cuda(region, memory))
    }

    pub(super) fn check(&self, SharedRange { region, offset, byte_size, .. }: &SharedRange) -> Result<(), String> {
        let (Self::System(SystemRegion { byte_size: length, .. }, _)
        | Self::Cuda(CudaRegion { byte_size: length, .. }, _)) = self;
        match offset.checked_add(*byte_size) {
            Some(end) if end <= *length => Ok(()),
            _ => {
                Err(format!("{byte_size} bytes from {offset} do not fit in the region {region:?}, which has {length}"))
            }
        }
    }

    /// The range must have been checked.
    pub(super) fn read(&self, offset: u64, buffer: &mut [u8]) -> Result<(), String> {
        match self {
            Self::System(region, file) => {
                file.read_exact_at(buffer, region.offset + offset).map_err(|error| match error.kind() {
                    std::io::ErrorKind::UnexpectedEof => shrunk(region),
                    _ => error.to_string(),
                })
            }
            Self::Cuda(_, memory) => memory.read(offset as usize, buffer).map_err(|error| error.to_string()),
        }
    }

    /// The range must have been checked.
    pub(super) fn write(&self, offset: u64, bytes: &[u8]) -> Result<(), String> {
        match self {
            // A write would make it grow again, behind its owner's back.
            Self::System(region, file) if length_of(file)? < region.offset + offset + bytes.len() as u64 => {
                Err(shrunk(region))
            }
            Self::System(region, file) => {
                file.write_all_at(bytes, region.offset + offset).map_err(|error| error.to_string())
            }
            Self::Cuda(_, memory) => memory.write(offset as usize, bytes).map_err(|error| error.to_string()),
        }
    }
}

fn length_of(file: &File) -> Result<u64, String> {
    file.metadata().map(|metadata| metadata.len()).map_err(|error| error.to_string())
}

fn shrunk(region: &SystemRegion) -> String {
    format!("the region {:?} has shrunk since it was registered", region.name)
}
