//! Anonymous shared memory for large tensors, which needs no `/dev/shm`.
//!
//! Each side writes only to regions that it made. The reader's tensors point straight into a region, so the writer
//! leaves it alone until it hears that the last of them is gone.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use memmap2::{Mmap, MmapMut};

/// A free region is given up after this many messages that did not use it.
const IDLE_MESSAGES: u64 = 256;

/// A peer may keep a descriptor for each, and has few to spare.
const MOST_LENT: usize = 32;

/// The regions that this side writes.
#[derive(Default)]
pub(super) struct Outbound {
    regions: Vec<Region>,
    messages: u64,
}

pub(super) struct Region {
    pub(super) id: u64,
    pub(super) memory: MmapMut,
    /// Until the peer has been sent it.
    pub(super) descriptor: Option<OwnedFd>,
    lent: bool,
    last_used: u64,
}

impl Outbound {
    /// Counts a message, and returns the ids of the regions that the peer should forget.
    pub(super) fn retire_idle(&mut self) -> Vec<u64> {
        self.messages += 1;
        let is_idle = |region: &mut Region| !region.lent && self.messages - region.last_used > IDLE_MESSAGES;
        self.regions.extract_if(.., is_idle).map(|region| region.id).collect()
    }

    /// A region of at least `bytes` for the current message.
    pub(super) fn lend(&mut self, bytes: usize) -> io::Result<&mut Region> {
        let free = self.regions.iter().enumerate().filter(|(_, region)| !region.lent && region.memory.len() >= bytes);
        let index = match free.min_by_key(|(_, region)| region.memory.len()) {
            Some((index, _)) => index,
            None if self.regions.iter().filter(|region| region.lent).count() >= MOST_LENT => {
                return Err(io::ErrorKind::QuotaExceeded.into());
            }
            None => {
                // Pages that are never touched cost nothing, so there is room to grow.
                let file = sealed_file(bytes.checked_next_power_of_two().unwrap_or(bytes))?;
                #[allow(unsafe_code)]
                // SAFETY: the file cannot shrink, and the peer only reads it, while it is lent.
                let memory = unsafe { MmapMut::map_mut(&file) }?;
                self.regions.push(Region {
                    id: self.messages,
                    memory,
                    descriptor: Some(file.into()),
                    lent: false,
                    last_used: 0,
                });
                self.regions.len() - 1
            }
        };
        let region = &mut self.regions[index];
        (region.lent, region.last_used) = (true, self.messages);
        Ok(region)
    }

    pub(super) fn take_back(&mut self, ids: &[u64]) {
        self.regions.iter_mut().filter(|region| ids.contains(&region.id)).for_each(|region| region.lent = false);
    }
}

#[cfg(target_os = "linux")]
fn sealed_file(bytes: usize) -> io::Result<File> {
    use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, memfd_create};
    let file = File::from(memfd_create("larissa-tensors", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?);
    file.set_len(bytes as u64)?;
    fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::SEAL)?;
    Ok(file)
}

#[cfg(not(target_os = "linux"))]
fn sealed_file(_: usize) -> io::Result<File> {
    Err(io::ErrorKind::Unsupported.into())
}

/// The regions that this side reads.
#[derive(Default)]
pub(super) struct Inbound {
    maps: HashMap<u64, Arc<Mmap>>,
    finished: Arc<Mutex<Vec<u64>>>,
}

impl Inbound {
    /// The bytes of a region, whose descriptor comes the first time it is used.
    pub(super) fn borrow(&mut self, id: u64, descriptor: impl FnOnce() -> io::Result<OwnedFd>) -> io::Result<Bytes> {
        if let Entry::Vacant(place) = self.maps.entry(id) {
            let descriptor = descriptor()?;
            #[cfg(target_os = "linux")]
            if !rustix::fs::fcntl_get_seals(&descriptor)?.contains(rustix::fs::SealFlags::SHRINK) {
                return Err(io::Error::new(io::ErrorKind::InvalidData, "its shared memory could shrink"));
            }
            #[allow(unsafe_code)]
            // SAFETY: the file cannot shrink, and the peer does not write to it while it is lent.
            let map = unsafe { Mmap::map(&descriptor) }?;
            place.insert(Arc::new(map));
        }
        Ok(Bytes::from_owner(Loan { id, map: Arc::clone(&self.maps[&id]), finished: Arc::clone(&self.finished) }))
    }

    pub(super) fn forget(&mut self, ids: &[u64]) {
        ids.iter().for_each(|id| _ = self.maps.remove(id));
    }

    /// Gathers the regions that no tensor points into any more.
    pub(super) fn finished(&self) -> Arc<Mutex<Vec<u64>>> {
        Arc::clone(&self.finished)
    }
}

struct Loan {
    id: u64,
    map: Arc<Mmap>,
    finished: Arc<Mutex<Vec<u64>>>,
}

impl AsRef<[u8]> for Loan {
    fn as_ref(&self) -> &[u8] {
        &self.map
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.finished.lock().unwrap_or_else(PoisonError::into_inner).push(self.id);
    }
}
