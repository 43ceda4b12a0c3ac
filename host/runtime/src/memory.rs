//! Plugins' linear memories, on huge pages once they are large.
//!
//! A combiner's totals or a lookup table miss the TLB on nearly every access with 4 KiB pages.
//! Compiled code checks no bounds: it relies on everything past the memory's size, up to the end of the
//! reservation and its guard, being inaccessible. That is the one rule here.

use rustix::mm::{Advice, MapFlags, MprotectFlags, ProtFlags, madvise, mmap_anonymous, mprotect, munmap};
use wasmtime::{LinearMemory, MemoryCreator, MemoryRequest};

/// Small plugins stay under this, and should not wait for a huge page to be zeroed.
const SMALL_BYTES: usize = 4 << 20;

pub struct HugePages;

/// A guard, the reservation and another guard, of which the reservation's first `size` bytes are accessible.
struct Memory {
    mapping: usize,
    guard: usize,
    reserved: usize,
    size: usize,
}

// SAFETY: new anonymous pages are zero, and all of the reservation and guards start out inaccessible.
unsafe impl MemoryCreator for HugePages {
    fn new_memory(&self, request: &MemoryRequest<'_>) -> wasmtime::Result<Box<dyn LinearMemory>> {
        let reserved = request.reserved_size_in_bytes();
        let guard = request.guard_size_in_bytes();
        wasmtime::ensure!(reserved > 0, "a memory has no reservation");
        // SAFETY: a new mapping at an address of the kernel's choice disturbs nothing.
        let mapping = unsafe {
            mmap_anonymous(
                std::ptr::null_mut(),
                reserved + 2 * guard,
                ProtFlags::empty(),
                MapFlags::PRIVATE | MapFlags::NORESERVE,
            )
        };
        let mut memory = Memory { mapping: mapping?.expose_provenance(), guard, reserved, size: 0 };
        // SAFETY: the range is inside the mapping, and this advice changes no contents or access.
        _ = unsafe {
            madvise(
                memory.at(SMALL_BYTES.min(reserved)).cast(),
                reserved.saturating_sub(SMALL_BYTES),
                Advice::LinuxHugepage,
            )
        };
        memory.grow_to(request.minimum())?;
        Ok(Box::new(memory))
    }
}

impl Memory {
    fn at(&self, offset: usize) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.mapping + self.guard + offset)
    }
}

// SAFETY: the base never moves, and only whole pages within the reservation are made accessible.
unsafe impl LinearMemory for Memory {
    fn byte_size(&self) -> usize {
        self.size
    }

    fn byte_capacity(&self) -> usize {
        self.reserved
    }

    fn grow_to(&mut self, size: usize) -> wasmtime::Result<()> {
        wasmtime::ensure!(
            (self.size..=self.reserved).contains(&size) && size.is_multiple_of(1 << 16),
            "a memory cannot have {size} bytes"
        );
        // SAFETY: the range is inside the reservation, and starts at a page.
        unsafe { mprotect(self.at(self.size).cast(), size - self.size, MprotectFlags::READ | MprotectFlags::WRITE) }?;
        self.size = size;
        Ok(())
    }

    fn as_ptr(&self) -> *mut u8 {
        self.at(0)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: this is the whole mapping, and its instance is gone.
        _ = unsafe { munmap(std::ptr::with_exposed_provenance_mut(self.mapping), self.reserved + 2 * self.guard) };
    }
}
