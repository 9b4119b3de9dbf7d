//! intervals.csv, written a row at a time.

use std::fs::File;
use std::io::{self, Seek};

use crate::Value;

pub(crate) struct Intervals {
    writer: csv::Writer<File>,
    names: Vec<String>,
    rows: u64,
}

impl Intervals {
    pub(crate) fn new(file: File) -> Intervals {
        let writer = csv::WriterBuilder::new().has_headers(false).from_writer(file);
        Intervals { writer, names: Vec::new(), rows: 0 }
    }

    pub(crate) fn header(&mut self, names: &[String]) -> csv::Result<()> {
        self.names = names.into();
        self.writer.write_field("interval")?;
        self.writer.write_record(names)
    }

    pub(crate) fn append(&mut self, values: &[Value]) -> csv::Result<()> {
        self.writer.serialize((self.rows, values))?;
        self.rows += 1;
        Ok(())
    }

    /// Moves the rows so far to `file`, under `names`. They have zeros in the columns that are new.
    pub(crate) fn widen(&mut self, names: &[String], file: File) -> csv::Result<()> {
        let old = std::mem::replace(self, Intervals { rows: self.rows, ..Intervals::new(file) });
        self.header(names)?;
        let place = |name| old.names.iter().position(|own| own == name).map(|place| place + 1);
        let places: Vec<_> = [Some(0)].into_iter().chain(names.iter().map(place)).collect();
        for row in csv::Reader::from_reader(old.finish()?).byte_records() {
            let row = row?;
            self.writer
                .write_record(places.iter().map(|place| place.map_or(&b"0"[..], |place| &row[place])))?;
        }
        Ok(())
    }

    pub(crate) fn finish(self) -> io::Result<File> {
        rewound(self.writer)
    }
}

/// The file of a writer, ready to be read from its start.
pub(crate) fn rewound(writer: csv::Writer<File>) -> io::Result<File> {
    let mut file = writer.into_inner().map_err(csv::IntoInnerError::into_error)?;
    file.rewind()?;
    Ok(file)
}
