//! The WIT's types. Functions are bound by hand in `imports` and `roles`, where batches can be read
//! in place and borrowed slices written without a copy.

#[expect(missing_docs, reason = "generated")]
mod generated {
    wasmtime::component::bindgen!({
        path: "../../wit",
        additional_derives: [serde::Serialize, serde::Deserialize],
        interfaces: "
            import millrace:plugin/plugin@0.1.0;
            import millrace:plugin/input-format@0.1.0;
            import millrace:plugin/pushdown@0.1.0;
            import millrace:plugin/combiner@0.1.0;
            import millrace:plugin/combining@0.1.0;
            import millrace:plugin/function@0.1.0;
            import millrace:plugin/router@0.1.0;
            import millrace:plugin/output-format@0.1.0;
        ",
    });
}

use generated::millrace::plugin as wit;
pub use wit::batches::Column;
pub use wit::codecs::{Codec, Framing};
pub use wit::combiner::CombinerInfo;
pub use wit::combining::CombinedValues;
pub use wit::function::Signature;
pub use wit::input_format::{FileInfo, FormatInfo, Split, Splitting};
pub use wit::output_format::{Block, Cutting, LayoutInfo};
pub use wit::plugin::{Description, OptionInfo, OptionKind, OptionValue};
pub use wit::pushdown::{Comparison, Filter, Scan};
pub use wit::router::Run;
pub use wit::types::{self, Failure, Stage};

pub const PACKAGE: &str = "millrace:plugin";
pub const VERSION: &str = "0.1.0";

millrace_records::wit_conversions!(types);

/// Types in a form that can be sent to another process.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct PortableTypes(types::RecordType);

impl From<&millrace_records::RecordType> for PortableTypes {
    fn from(records: &millrace_records::RecordType) -> Self {
        Self(to_wit(records))
    }
}

impl PortableTypes {
    /// The types again, or an error if the bytes that carried them were damaged.
    pub fn types(&self) -> anyhow::Result<millrace_records::RecordType> {
        from_wit(self.0.clone()).map_err(anyhow::Error::msg)
    }
}

/// The full name of one of our interfaces.
pub fn interface(name: &str) -> String {
    format!("{PACKAGE}/{name}@{VERSION}")
}

/// A batch as the WIT's `columns` and `buffers`.
pub fn flatten<'a>(batch: &millrace_records::Batch<'a>) -> (Vec<Column>, Vec<&'a [u8]>) {
    let (slots, buffers) = batch.flatten();
    (slots.into_iter().map(|[rows, values, heap]| Column { rows, values, heap }).collect(), buffers)
}

/// In the order of both enums.
pub const CODECS: [(Codec, millrace_codecs::Codec); 7] = [
    (Codec::Gzip, millrace_codecs::Codec::Gzip),
    (Codec::Deflate, millrace_codecs::Codec::Deflate),
    (Codec::Bzip2, millrace_codecs::Codec::Bzip2),
    (Codec::Zstd, millrace_codecs::Codec::Zstd),
    (Codec::Xz, millrace_codecs::Codec::Xz),
    (Codec::Snappy, millrace_codecs::Codec::Snappy),
    (Codec::Lz4, millrace_codecs::Codec::Lz4),
];
