//! A matcher for anchored patterns that match from left to right without a choice, as those that split a line into
//! fields do. It scans each field 16 bytes at a time, where an automaton takes a step for every byte.

use regex_automata::util::primitives::NonMaxUsize;
use regex_syntax::hir::{Class, Hir, HirKind, Look};

/// The steps of a pattern, which are matched in order.
pub(super) struct StepMatcher {
    steps: Vec<Step>,
    /// For each capture slot, the index of the step at whose start it lies, and the bytes that precede it there.
    slot_positions: Vec<(usize, usize)>,
    is_end_anchored: bool,
}

/// Literal bytes, then optionally as many bytes of a class as there are.
#[derive(Default)]
struct Step {
    literal: Vec<u8>,
    run: Option<Run>,
}

struct Run {
    /// The class, as ranges of bytes. A range is repeated if there are fewer.
    ranges: [ByteRange; 4],
    min_count: usize,
    max_count: usize,
}

/// The bytes from `first` to `first + width`, with both repeated in every lane.
#[derive(Clone, Copy)]
struct ByteRange {
    first: [u8; 16],
    width: [u8; 16],
}

/// A pattern with more steps is left to the automaton.
pub(super) const MAX_STEP_COUNT: usize = 64;

impl Run {
    /// A class can be matched by bytes if it is ASCII, or has every other character and its characters are not counted.
    fn compile_class(hir: &Hir, min_count: u32, max_count: Option<u32>) -> Option<Self> {
        let bounds = match hir.kind() {
            HirKind::Literal(literal) if literal.0.len() == 1 => vec![(literal.0[0], literal.0[0])],
            HirKind::Class(Class::Unicode(class)) => (class.ranges().iter())
                .map(|range| {
                    let has_all_non_ascii = range.start() <= '\u{80}' && range.end() == char::MAX;
                    (range.end().is_ascii() || has_all_non_ascii && min_count <= 1 && max_count.is_none())
                        .then(|| (range.start() as u8, u8::try_from(range.end()).unwrap_or(u8::MAX)))
                })
                .collect::<Option<_>>()?,
            _ => return None,
        };
        (1..=4).contains(&bounds.len()).then(|| Self {
            ranges: std::array::from_fn(|index| {
                let (first, last) = bounds[index % bounds.len()];
                ByteRange { first: [first; 16], width: [last - first; 16] }
            }),
            min_count: min_count as usize,
            max_count: max_count.map_or(usize::MAX, |count| count as usize),
        })
    }

    #[inline(always)]
    fn contains_byte(&self, byte: u8) -> bool {
        self.ranges.iter().any(|range| byte.wrapping_sub(range.first[0]) <= range.width[0])
    }

    /// Returns the number of leading bytes of `chunk` that are in the class.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn count_in_chunk(&self, chunk: &[u8; 16]) -> usize {
        use bytemuck::cast;
        use std::arch::x86_64::*;
        // SAFETY: every x86-64 processor has SSE2, and these functions take no pointers.
        unsafe {
            let [a, b, c, d] = self
                .ranges
                .map(|range| _mm_subs_epu8(_mm_sub_epi8(cast(*chunk), cast(range.first)), cast(range.width)));
            let distances = _mm_min_epu8(_mm_min_epu8(a, b), _mm_min_epu8(c, d));
            _mm_movemask_epi8(_mm_cmpeq_epi8(distances, _mm_setzero_si128())).trailing_ones() as usize
        }
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn count_in_chunk(&self, chunk: &[u8; 16]) -> usize {
        chunk.iter().take_while(|byte| self.contains_byte(**byte)).count()
    }

    /// Returns the number of leading bytes of `text` that are in the class.
    #[inline(always)]
    fn count_leading_bytes(&self, text: &[u8]) -> usize {
        let mut count = 0;
        while let Some(chunk) = text[count..].first_chunk() {
            let chunk_count = self.count_in_chunk(chunk);
            count += chunk_count;
            if chunk_count < chunk.len() {
                return count;
            }
        }
        count + text[count..].iter().take_while(|byte| self.contains_byte(**byte)).count()
    }
}

impl StepMatcher {
    /// Returns `None` for a pattern that needs an automaton.
    pub fn compile_steps(hir: &Hir) -> Option<Self> {
        hir.properties().look_set_prefix().contains(Look::Start).then_some(())?;
        let slot_positions = vec![(0, 0); 2 * (hir.properties().explicit_captures_len() + 1)];
        let mut matcher = Self { steps: vec![Step::default()], slot_positions, is_end_anchored: false };
        matcher.append_group(0, hir)?;
        // A run never has to give back a byte if no byte of its class can start the next step.
        let has_no_choice = |[step, next]: &[Step; 2]| match (&step.run, next.literal.first(), &next.run) {
            (Some(run), ..) if run.min_count == run.max_count => true,
            (Some(run), Some(byte), _) => !run.contains_byte(*byte),
            (Some(run), None, Some(next_run)) => {
                next_run.min_count > 0
                    && (0..=u8::MAX).all(|byte| !(run.contains_byte(byte) && next_run.contains_byte(byte)))
            }
            _ => true,
        };
        (matcher.steps.len() <= MAX_STEP_COUNT && matcher.steps.array_windows().all(has_no_choice)).then_some(matcher)
    }

    /// Returns the end of the pattern so far. The last step never has a run.
    fn get_position(&self) -> (usize, usize) {
        (self.steps.len() - 1, self.steps[self.steps.len() - 1].literal.len())
    }

    fn append_group(&mut self, group: usize, hir: &Hir) -> Option<()> {
        *self.slot_positions.get_mut(2 * group)? = self.get_position();
        self.append_node(hir)?;
        self.slot_positions[2 * group + 1] = self.get_position();
        Some(())
    }

    fn append_node(&mut self, hir: &Hir) -> Option<()> {
        let (class, min_count, max_count) = match hir.kind() {
            HirKind::Empty => return Some(()),
            HirKind::Look(Look::Start) => return (self.get_position() == (0, 0)).then_some(()),
            HirKind::Look(Look::End) => {
                self.is_end_anchored = true;
                return Some(());
            }
            HirKind::Capture(capture) => return self.append_group(capture.index as usize, &capture.sub),
            HirKind::Concat(parts) => return parts.iter().try_for_each(|part| self.append_node(part)),
            _ if self.is_end_anchored => return None,
            HirKind::Literal(literal) => return self.steps.last_mut().map(|step| step.literal.extend(&literal.0)),
            HirKind::Repetition(repetition) if repetition.greedy => (&*repetition.sub, repetition.min, repetition.max),
            _ => (hir, 1, Some(1)),
        };
        self.steps.last_mut()?.run = Some(Run::compile_class(class, min_count, max_count)?);
        self.steps.push(Step::default());
        Some(())
    }

    /// Matches the start of `text`, and sets `slots` to the bounds of the groups. `step_offsets` is scratch space.
    #[inline]
    pub fn match_text(
        &self,
        text: &[u8],
        step_offsets: &mut [usize; MAX_STEP_COUNT],
        slots: &mut [Option<NonMaxUsize>],
    ) -> Option<()> {
        let mut offset = 0;
        for (step, step_offset) in self.steps.iter().zip(&mut *step_offsets) {
            *step_offset = offset;
            for byte in &step.literal {
                (text.get(offset)? == byte).then_some(())?;
                offset += 1;
            }
            if let Some(run) = &step.run {
                let count = run.count_leading_bytes(&text[offset..]).min(run.max_count);
                offset += (count >= run.min_count).then_some(count)?;
            }
        }
        for (slot, (step_index, byte_count)) in slots.iter_mut().zip(&self.slot_positions) {
            *slot = NonMaxUsize::new(step_offsets[*step_index] + byte_count);
        }
        (!self.is_end_anchored || offset == text.len()).then_some(())
    }
}
