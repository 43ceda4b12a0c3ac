//! Copies of a few bytes. In WebAssembly `memcpy` is a call out of the sandbox, which costs more
//! than most keys take to copy; natively it is a call through a table. These stay inline.

use std::mem::MaybeUninit;

/// Past this, `memcpy`'s wider registers win.
const INLINE_BYTES: usize = 128;

/// Four to sixteen bytes, as four words that may overlap: no branch depends on how many.
#[inline(always)]
fn quarters(to: &mut [MaybeUninit<u8>], from: &[u8]) {
    assert!((4..=16).contains(&from.len()) && from.len() <= to.len());
    let (last, second) = (from.len() - 4, from.len() / 8 * 4 - from.len() / 16 * 4);
    for at in [0, second, last - second, last] {
        // SAFETY: `second` is 4 from eight bytes on and otherwise 0, so no word starts after `last`.
        unsafe { std::ptr::copy_nonoverlapping(from.as_ptr().add(at), to.as_mut_ptr().add(at).cast(), 4) };
    }
}

#[inline(always)]
fn write(to: &mut [MaybeUninit<u8>], from: &[u8]) {
    #[inline(always)]
    fn ends<const N: usize>(to: &mut [MaybeUninit<u8>], from: &[u8]) {
        let last = from.len() - N;
        to[..N].write_copy_of_slice(&from[..N]);
        to[last..].write_copy_of_slice(&from[last..]);
    }
    let length = from.len();
    let to = &mut to[..length];
    match length {
        0 => {}
        1..4 => [0, length / 2, length - 1].into_iter().for_each(|at| _ = to[at].write(from[at])),
        4..16 => quarters(to, from),
        16..32 => ends::<16>(to, from),
        32..64 => ends::<32>(to, from),
        64..=INLINE_BYTES => ends::<64>(to, from),
        _ => write_long(to, from),
    }
}

/// Marked cold so that a caller's loop does not keep its variables in memory for the sake of this call.
#[cold]
#[inline(never)]
fn write_long(to: &mut [MaybeUninit<u8>], from: &[u8]) {
    to.write_copy_of_slice(from);
}

/// Copies up to sixteen bytes with no branch on how many, if that is what `from` has. `to` has room for sixteen.
#[cfg(not(target_arch = "wasm32"))]
#[inline(always)]
fn write_short(to: &mut [MaybeUninit<u8>], from: &[u8]) -> bool {
    let length = from.len();
    if (1..=16).contains(&length) {
        // Words are as often under four bytes as not, so both ways are taken, one of them to no effect.
        quarters(to, std::hint::select_unpredictable(length < 4, &[0; 4], from));
        [0, length / 2, length - 1].into_iter().for_each(|at| _ = to[at].write(from[at]));
    }
    (1..=16).contains(&length)
}

/// In WebAssembly it takes all sixteen, and ignores those past the end: a quarter off a word mapper's time.
#[cfg(target_arch = "wasm32")]
#[inline(always)]
fn write_short(to: &mut [MaybeUninit<u8>], from: &[u8]) -> bool {
    #[derive(Clone, Copy)]
    #[repr(C, packed)]
    struct Word(MaybeUninit<u64>);

    let address = from.as_ptr().expose_provenance();
    let fits = from.len() <= 16 && (address + 16) >> 16 < std::arch::wasm32::memory_size::<0>();
    for at in [0, 8].into_iter().filter(|_| fits) {
        // SAFETY: every byte of a linear memory can be read, and the check keeps these inside it. The read is
        // volatile, so the compiler assumes nothing of what it reaches. `to` has room.
        unsafe {
            to.as_mut_ptr()
                .add(at)
                .cast::<Word>()
                .write(std::ptr::with_exposed_provenance::<Word>(address + at).read_volatile())
        };
    }
    fits
}

/// As `extend_from_slice`, but quicker for a few bytes.
#[inline(always)]
pub fn append(to: &mut Vec<u8>, from: &[u8]) {
    let length = from.len();
    to.reserve(length + 16);
    let spare = to.spare_capacity_mut();
    if !write_short(spare, from) {
        write(spare, from);
    }
    // SAFETY: that many bytes of the spare capacity have been filled.
    unsafe { to.set_len(to.len() + from.len()) };
}

/// Copies `from` to the start of `to`, quickly for a few bytes.
#[inline(always)]
pub fn copy(to: &mut [u8], from: &[u8]) {
    // SAFETY: the layouts are the same, and `write` stores only initialised bytes.
    write(unsafe { &mut *(std::ptr::from_mut(to) as *mut [MaybeUninit<u8>]) }, from);
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_length_is_copied_whole() {
        let from: Vec<u8> = (0..=255).collect();
        for length in 0..from.len() {
            let mut to = vec![7];
            super::append(&mut to, &from[..length]);
            assert_eq!(to, [&[7], &from[..length]].concat());
        }
    }
}
