//! The calling convention of scalar functions, and the loops that their kernels share.

use crate::vector::{Buffer, Primitive, Vector};
use millrace_records::{Span, span, span_range};
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

/// Computes all rows of a call from one vector per argument.
pub(crate) trait Kernel:
    for<'a> Fn(&[Vector<'a>], &mut KernelContext<'_>) -> Vector<'a> + Send + Sync + 'static
{
}
impl<T: for<'a> Fn(&[Vector<'a>], &mut KernelContext<'_>) -> Vector<'a> + Send + Sync + 'static> Kernel for T {}

/// A built-in function that is bound to its argument types.
#[derive(Clone)]
pub struct Function {
    /// The name, or the symbol of an operator. With the arguments, it determines the kernel.
    pub name: &'static str,
    /// Whether a null argument gives null. The kernel then need not handle nulls.
    pub(crate) is_strict: bool,
    /// Whether the kernel itself may return null.
    pub(crate) can_return_null: bool,
    /// Whether the kernel may fail on a row.
    pub(crate) can_fail: bool,
    pub(crate) kernel: Arc<dyn Kernel>,
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name)
    }
}

/// The reason that a row has no value.
#[derive(Clone, Copy, Debug)]
pub(crate) enum NoValue {
    /// The result is null.
    Null,
    /// The row is a bad record. The evaluator adds the operation and its arguments to this reason.
    Failure(&'static str),
}

impl From<&'static str> for NoValue {
    fn from(reason: &'static str) -> Self {
        Self::Failure(reason)
    }
}

/// The result of a kernel for one row.
pub(crate) type RowResult<T> = Result<T, NoValue>;

/// Spans have 32 bits.
pub(crate) const MAX_HEAP_BYTES: usize = u32::MAX as usize;

/// Tells a kernel which rows to compute, and records those that have no value.
pub(crate) struct KernelContext<'a> {
    pub row_count: usize,
    /// False for the rows that need not be computed.
    validity: Option<&'a [bool]>,
    pub missing_rows: Vec<(usize, NoValue)>,
}

impl<'a> KernelContext<'a> {
    pub fn new(row_count: usize, validity: Option<&'a [bool]>) -> Self {
        Self { row_count, validity, missing_rows: Vec::new() }
    }

    /// Returns the validity that makes `missing_rows` null.
    pub fn get_result_validity(&self) -> Option<Buffer<'static, bool>> {
        (!self.missing_rows.is_empty()).then(|| {
            let mut validity = vec![true; self.row_count];
            self.missing_rows.iter().for_each(|(row, _)| validity[*row] = false);
            validity.into()
        })
    }

    /// Calls `compute_row` on each row that is to be computed. Other rows get the default value.
    #[inline]
    pub fn collect_rows<T: Copy + Default>(&mut self, mut compute_row: impl FnMut(usize) -> RowResult<T>) -> Vec<T> {
        let mut values = vec![T::default(); self.row_count];
        for (row, value) in values.iter_mut().enumerate() {
            if self.validity.is_none_or(|validity| validity[row]) {
                match compute_row(row) {
                    Ok(result) => *value = result,
                    Err(reason) => self.missing_rows.push((row, reason)),
                }
            }
        }
        values
    }

    /// Computes a fixed-width value for each row.
    #[inline]
    pub fn map_rows<T: Primitive>(&mut self, compute_row: impl FnMut(usize) -> RowResult<T>) -> Vector<'static> {
        self.collect_rows(compute_row).into()
    }

    /// Computes text for each row: the bytes that `write_row` appends.
    #[inline]
    pub fn write_rows(&mut self, write_row: impl FnMut(usize, &mut Vec<u8>) -> RowResult<()>) -> Vector<'static> {
        let (spans, heap) = self.append_rows(write_row);
        Vector::new_bytes(spans, heap)
    }

    /// Returns the elements that `append_row` appends, and the span of them that belongs to each row.
    #[inline]
    pub fn append_rows<T>(
        &mut self,
        mut append_row: impl FnMut(usize, &mut Vec<T>) -> RowResult<()>,
    ) -> (Vec<Span>, Vec<T>) {
        let mut elements = Vec::new();
        let spans = self.collect_rows(|row| {
            let start = elements.len();
            let mut result = append_row(row, &mut elements);
            if elements.len() * size_of::<T>() > MAX_HEAP_BYTES {
                result = Err("the results for one batch exceed 4 GiB".into());
            }
            result.map(|()| span(start, elements.len())).inspect_err(|_| elements.truncate(start))
        });
        (spans, elements)
    }

    /// Computes a byte range of each row of `text`. The result shares its heap.
    #[inline]
    pub fn slice_rows<'v>(
        &mut self,
        text: &Vector<'v>,
        mut find_range: impl FnMut(usize, &[u8]) -> RowResult<Range<usize>>,
    ) -> Vector<'v> {
        let (spans, heap) = text.get_spans_and_heap();
        let bytes = &**heap;
        let spans = self.collect_rows(|row| {
            let outer = span_range(spans[row]);
            find_range(row, &bytes[outer.clone()]).map(|inner| span(outer.start + inner.start, outer.start + inner.end))
        });
        Vector::new_bytes(spans, heap.clone())
    }
}

/// Runs `body` compiled for AVX2 where the processor has it. Baseline x86-64 cannot compare 64-bit lanes.
#[inline(always)]
fn run_vectorized<T>(body: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn run_with_avx2<T>(body: impl FnOnce() -> T) -> T {
            body()
        }
        // SAFETY: the processor supports AVX2.
        return unsafe { run_with_avx2(body) };
    }
    body()
}

/// Applies `combine` to each pair of elements, in a loop that vectorises.
#[inline(always)]
pub(crate) fn zip_values<T: Copy, U>(left: &[T], right: &[T], combine: impl Fn(T, T) -> U) -> Vec<U> {
    zip_and_fold(left, right, (), |(), left, right| ((), combine(left, right))).1
}

/// As [`zip_values`], and also threads a `state` through the calls to `combine`.
#[inline(always)]
pub(crate) fn zip_and_fold<T: Copy, U, S>(
    left: &[T],
    right: &[T],
    state: S,
    combine: impl Fn(S, T, T) -> (S, U),
) -> (S, Vec<U>) {
    let len = left.len().min(right.len());
    let mut results = Vec::with_capacity(len);
    let slots = &mut results.spare_capacity_mut()[..len];
    let state = run_vectorized(
        #[inline(always)]
        move || {
            let mut state = state;
            for (slot, (left, right)) in slots.iter_mut().zip(left.iter().zip(right)) {
                let result;
                (state, result) = combine(state, *left, *right);
                slot.write(result);
            }
            state
        },
    );
    // SAFETY: the loop has written the first `len` elements.
    unsafe { results.set_len(len) };
    (state, results)
}
