//! Large buffers straight from the kernel.

use anyhow::{Context, Result};
use memmap2::{Advice, MmapMut, MmapOptions, RemapOptions};
use std::ops::{Deref, DerefMut};

const HUGE_PAGE: usize = 2 << 20;

/// Zeroed, page-aligned bytes that take memory only once touched. From a size where it pays they are
/// huge pages, which spare most page faults and TLB misses.
#[derive(Default)]
pub struct Pages(Option<MmapMut>);

impl Pages {
    /// Maps at least `bytes` of zeros.
    pub fn new(bytes: usize) -> Result<Self> {
        let mut pages = Self::default();
        pages.grow(bytes).map(|()| pages)
    }

    /// For a buffer that is filled from its start, perhaps hardly at all: a small job should not wait
    /// for a huge page to be zeroed.
    pub fn sparse(bytes: usize) -> Result<Self> {
        let pages = Self::new(bytes)?;
        if let Some(map) = &pages.0 {
            _ = map.advise_range(Advice::NoHugePage, 0, HUGE_PAGE.min(map.len()));
        }
        Ok(pages)
    }

    /// Makes it at least this long, keeping its contents.
    pub fn grow(&mut self, bytes: usize) -> Result<()> {
        if bytes <= self.len() {
            return Ok(());
        }
        let bytes = bytes.next_multiple_of(if bytes > HUGE_PAGE / 2 { HUGE_PAGE } else { 64 << 10 });
        let grown = match &mut self.0 {
            // SAFETY: the map is anonymous, and `&mut self` shows that nothing borrows it.
            Some(map) => unsafe { map.remap(bytes, RemapOptions::new().may_move(true)) },
            None => MmapOptions::new().len(bytes).no_reserve_swap().map_anon().map(|map| self.0 = Some(map)),
        };
        grown.with_context(|| format!("the system refused {bytes} bytes of memory; lower `memory`"))?;
        // Advice is only ever a hint.
        _ = self.0.as_ref().map(|map| map.advise(Advice::HugePage));
        Ok(())
    }
}

impl Deref for Pages {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        self.0.as_deref().unwrap_or_default()
    }
}

impl DerefMut for Pages {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        self.0.as_deref_mut().unwrap_or_default()
    }
}
