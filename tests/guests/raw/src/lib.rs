//! A mapper on the bare bindings, which does what each record's value says.

#![cfg(target_family = "wasm")]
#![expect(missing_docs, reason = "the generated bindings have undocumented public items")]

wit_bindgen::generate!({ path: "../../../wit", world: "mapper-plugin" });

use exports::millrace::plugin::mapper::{self, Column, Failure, RecordType, Stage};
use exports::millrace::plugin::plugin::{self, Description, OptionValue};
use millrace::plugin::types::{Kind, Node};
use millrace::plugin::{context, emitter};
use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Once set, the allocator calls the host: in the middle of the host's next copy into this plugin.
static CALL_BACK: AtomicBool = AtomicBool::new(false);

#[global_allocator]
static ALLOCATOR: Raw = Raw;

struct Raw;

// SAFETY: it hands everything to `System`.
unsafe impl GlobalAlloc for Raw {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if CALL_BACK.swap(false, Relaxed) {
            emitter::reject(0, "from inside");
        }
        // SAFETY: the caller's.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's.
        unsafe { System.dealloc(block, layout) }
    }
}

fn node(kind: Kind, children: u32) -> Node {
    Node { kind, children, name: String::new(), class: String::new(), precision: 0, scale: 0 }
}

fn words(numbers: &[u32]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

/// Two valid records of (text, list<optional<one-of<text, i32>>>).
fn valid() -> (Vec<[u32; 3]>, Vec<Vec<u8>>) {
    let columns = vec![[2, 0, 1], [2, 2, 0], [3, 3, 0], [3, 4, 0], [2, 0, 1], [1, 5, 0]];
    (
        columns,
        vec![
            words(&[0, 1, 1, 3]),
            b"abc".into(),
            words(&[1, 3]),
            vec![1, 0, 1],
            words(&[0, 0, 0, 1, 1, 0]),
            words(&[7]),
        ],
    )
}

/// Changes a few numbers or lengths.
fn damage(mut seed: u64, columns: &mut [[u32; 3]], buffers: &mut [Vec<u8>]) {
    let mut next = |below: usize| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (seed >> 33) as usize % below.max(1)
    };
    for _ in 0..=next(2) {
        let (number, buffer) = ([0, 1, 2, 3, 4, 0x80, 1 << 24, u32::MAX][next(8)], &mut buffers[next(6)]);
        match (next(4), next(buffer.len())) {
            (0, _) => columns[next(6)][next(3)] = number,
            (1, _) => buffer.resize(next(buffer.len() + 9), 0),
            (_, at) => buffer.iter_mut().skip(at).take(1).for_each(|byte| *byte = number as u8),
        }
    }
}

impl plugin::Guest for Raw {
    fn describe() -> Description {
        Description { name: "raw".into(), version: "0".into(), about: String::new(), options: Vec::new() }
    }

    fn configure(_: Vec<(String, OptionValue)>) -> Result<(), String> {
        Ok(())
    }
}

impl mapper::Guest for Raw {
    fn open(_: RecordType) -> Result<Stage, String> {
        let value = [(Kind::List, 1), (Kind::Optional, 1), (Kind::OneOf, 2), (Kind::Text, 0), (Kind::Int32, 0)];
        let output = RecordType {
            key: vec![node(Kind::Text, 0)],
            value: value.map(|(kind, children)| node(kind, children)).into(),
        };
        Ok(Stage { output, stateless: true })
    }

    fn start(_: Vec<u8>, _: String) {}

    fn map(columns: Vec<Column>, buffers: Vec<Vec<u8>>) -> Result<(), Failure> {
        let (act, (mut columns, mut buffers)) =
            (String::from_utf8_lossy(&buffers[columns[1].heap as usize]).trim().to_owned(), valid());
        let mut target = 0;
        match act.as_str() {
            "past-the-heap" => buffers[0] = words(&[0, 1, 1, 4]),
            "backwards" => buffers[0] = words(&[0, 1, 3, 1]),
            "wrong-type" => columns.truncate(2),
            "no-buffer" => columns[0][2] = 99,
            "unopened" => target = 1,
            "unknown-row" => emitter::reject(99, "no such row"),
            "deep-type" => {
                _ = context::open_output("x", &RecordType { key: vec![node(Kind::List, 1); 1000], value: Vec::new() })
            }
            "re-enter" => {
                CALL_BACK.store(true, Relaxed);
                millrace::plugin::codecs::encoding_name("gbk");
            }
            seed => seed.parse().into_iter().for_each(|seed| damage(seed, &mut columns, &mut buffers)),
        }
        let columns: Vec<_> = columns.into_iter().map(|[rows, values, heap]| Column { rows, values, heap }).collect();
        emitter::emit(target, &columns, &buffers, &[]);
        Ok(())
    }

    fn finish() -> Result<(), Failure> {
        Ok(())
    }
}

export!(Raw);
