//! intervals.csv, written a row at a time.

use std::fs::File;

use crate::Value;

pub(crate) struct Intervals {
    writer: csv::Writer<File>,
    rows: u64,
}

impl Intervals {
    pub(crate) fn new(file: File) -> Intervals {
        Intervals { writer: csv::WriterBuilder::new().has_headers(false).from_writer(file), rows: 0 }
    }

    pub(crate) fn header(&mut self, names: &[String]) -> csv::Result<()> {
        self.writer.write_field("interval")?;
        self.writer.write_record(names)
    }

    pub(crate) fn append(&mut self, values: &[Value]) -> csv::Result<()> {
        self.writer.serialize((self.rows, values))?;
        self.rows += 1;
        Ok(())
    }

    pub(crate) fn finish(mut self) -> std::io::Result<()> {
        self.writer.flush()
    }
}
