//! As much of Protocol Buffers and gzip as pprof's files need.

#[derive(Default)]
pub struct Message(pub Vec<u8>);

impl Message {
    /// A message of numbers, in the fields from 1 on.
    pub fn of_numbers(numbers: &[u64]) -> Self {
        let mut message = Self::default();
        (1..).zip(numbers).for_each(|(field, &number)| message.number(field, number));
        message
    }

    pub fn varint(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.0.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.0.push(number as u8);
    }

    pub fn number(&mut self, field: u64, number: u64) {
        self.varint(field << 3);
        self.varint(number);
    }

    /// A string, a message, or packed numbers.
    pub fn bytes(&mut self, field: u64, bytes: &[u8]) {
        self.varint(field << 3 | 2);
        self.varint(bytes.len() as u64);
        self.0.extend_from_slice(bytes);
    }

    pub fn gzipped(&self) -> Vec<u8> {
        const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3];
        let trailer = [crc32fast::hash(&self.0), self.0.len() as u32].map(u32::to_le_bytes);
        [&HEADER[..], &miniz_oxide::deflate::compress_to_vec(&self.0, 1), trailer.as_flattened()].concat()
    }
}
