//! The system's allocator, tuned for a job. Faulting fresh pages in costs more than most work on them.

use std::alloc::{GlobalAlloc, Layout, System};

/// From here `malloc` maps each block by itself, and such a block asks for huge pages.
const LARGE_BYTES: usize = 4 << 20;

/// The allocator of the `host` binary.
pub struct Allocator;

/// Has `malloc` keep what is freed, as batches come and go by the thousand.
pub fn keep_freed_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: these only set thresholds, and no other thread runs yet.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, LARGE_BYTES as i32);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 * LARGE_BYTES as i32);
        if super::get_address_space_limit().is_some() {
            libc::mallopt(libc::M_ARENA_MAX, 1);
        }
    }
}

#[inline]
fn advised(block: *mut u8, size: usize) -> *mut u8 {
    if size >= LARGE_BYTES && !block.is_null() {
        let lead = block.addr() % 4096;
        // SAFETY: this advice changes no contents or access. It covers the whole mapping, which can then still be moved as one.
        unsafe { libc::madvise(block.wrapping_sub(lead).cast(), size + lead + 8, libc::MADV_HUGEPAGE) };
    }
    block
}

// SAFETY: every block is `System`'s, unchanged.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's.
        advised(unsafe { System.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's.
        advised(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's.
        advised(unsafe { System.realloc(block, layout, size) }, size)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's.
        unsafe { System.dealloc(block, layout) }
    }
}
