//! Immutable slices that are cheap to clone.

use std::ops::Deref;
use std::sync::Arc;

/// A slice that is borrowed from a batch or shared between vectors.
#[derive(Clone, Debug)]
pub enum Buffer<'a, T> {
    /// Borrowed from a batch or another vector.
    Borrowed(&'a [T]),
    /// Owned jointly by the clones of a vector.
    Shared(Arc<Vec<T>>),
}

impl<T> Deref for Buffer<'_, T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        match self {
            Self::Borrowed(slice) => slice,
            Self::Shared(vector) => vector,
        }
    }
}

impl<T> From<Vec<T>> for Buffer<'_, T> {
    fn from(values: Vec<T>) -> Self {
        Self::Shared(Arc::new(values))
    }
}

impl<'a, T> From<&'a [T]> for Buffer<'a, T> {
    fn from(values: &'a [T]) -> Self {
        Self::Borrowed(values)
    }
}

impl<T> FromIterator<T> for Buffer<'_, T> {
    #[inline]
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Vec::from_iter(values).into()
    }
}

impl<'a, T: bytemuck::Pod> Buffer<'a, T> {
    /// Reinterprets little-endian `bytes`. They are copied only if they are misaligned.
    pub(super) fn from_bytes(bytes: &'a [u8]) -> Self {
        bytemuck::try_cast_slice(bytes).map_or_else(
            |_| bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect(),
            Self::Borrowed,
        )
    }
}
