//! Joins independently compressed blocks into one file.

/// A compressed block.
#[derive(Default)]
pub(crate) struct Piece {
    pub bytes: Vec<u8>,
    /// The length and checksum of the uncompressed bytes, for joiners that need them.
    pub uncompressed_len: u64,
    pub checksum: u32,
}

/// Makes a file of pieces. The defaults suit pieces that can simply follow each other.
pub(crate) trait Joiner: Send + Sync {
    fn header(&self) -> &'static [u8] {
        &[]
    }

    /// The bytes to write for the next piece.
    fn join(&mut self, piece: Piece) -> Vec<u8> {
        piece.bytes
    }

    fn trailer(&mut self) -> Vec<u8> {
        Vec::new()
    }
}
