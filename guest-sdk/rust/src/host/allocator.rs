//! Free lists in front of the system allocator. Plain plugins make a short `String` for each record,
//! and a list's push and pop cost a fraction of a general `malloc` and `free`.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr::null_mut;

const STEP: usize = 16;
const CLASSES: usize = 16;
/// How many blocks a list keeps, so that memory freed in one size can be used for another.
const KEPT: usize = 256;

/// The allocator that `export!` installs.
pub struct Allocator([Cell<(*mut u8, usize)>; CLASSES]);

// SAFETY: a component has one thread.
unsafe impl Sync for Allocator {}

impl Allocator {
    /// With empty lists.
    #[expect(clippy::new_without_default, reason = "it is only made for a static")]
    pub const fn new() -> Self {
        Self([const { Cell::new((null_mut(), 0)) }; CLASSES])
    }

    #[inline(always)]
    fn list(&self, layout: Layout) -> Option<&Cell<(*mut u8, usize)>> {
        self.0.get((layout.size() - 1) / STEP).filter(|_| layout.align() <= STEP)
    }
}

/// What the system allocator is asked for, so that any block in a list fits any size of its class.
#[inline(always)]
fn padded(layout: Layout) -> Layout {
    layout.align_to(STEP).map_or(layout, |layout| layout.pad_to_align())
}

// SAFETY: every block comes from `System` with its padded layout and goes back with the same. A block
// in a list is unused, at least `STEP` bytes long and aligned, so it can hold the link to the next.
unsafe impl GlobalAlloc for Allocator {
    #[inline(always)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if let Some(list) = self.list(layout)
            && let (block, count @ 1..) = list.get()
        {
            // SAFETY: see above.
            list.set((unsafe { block.cast::<*mut u8>().read() }, count - 1));
            return block;
        }
        // SAFETY: see above.
        unsafe { System.alloc(padded(layout)) }
    }

    #[inline(always)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if let Some(list) = self.list(layout)
            && let (next, count @ ..KEPT) = list.get()
        {
            // SAFETY: see above.
            unsafe { block.cast::<*mut u8>().write(next) };
            return list.set((block, count + 1));
        }
        // SAFETY: see above.
        unsafe { System.dealloc(block, padded(layout)) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: see above.
        unsafe { System.realloc(block, padded(layout), size.next_multiple_of(STEP.max(layout.align()))) }
    }
}
