//! The CSV files of a results folder, other than intervals.csv.

use std::collections::BTreeMap;
use std::io::BufRead;

use crate::Value;

/// Spreadsheets run a cell that starts with one of these as a formula. The quote is among them so that the
/// quote put before such a cell can always be taken off again.
const FORMULA_STARTS: [char; 7] = ['=', '+', '-', '@', '\t', '\r', '\''];

/// A cell to be written.
#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    /// Text, which no spreadsheet will take for a formula.
    Text(String),
    /// A number.
    Number(Value),
}

/// Rows of cells under named columns.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    header: Vec<String>,
    columns: BTreeMap<String, usize>,
    rows: Vec<csv::StringRecord>,
}

/// One row of a [`Table`].
#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    table: &'a Table,
    cells: &'a csv::StringRecord,
}

impl Table {
    /// A table without rows.
    pub fn new(header: Vec<String>) -> Table {
        let columns = header.iter().cloned().zip(0..).collect();
        Table { header, columns, rows: Vec::new() }
    }

    /// Adds a row, with a cell for each column.
    pub fn push(&mut self, cells: Vec<Cell>) {
        assert_eq!(cells.len(), self.header.len(), "a row has a cell for each column");
        self.rows.push(cells.into_iter().map(Cell::written).collect());
    }

    /// The names of the columns.
    pub fn header(&self) -> &[String] {
        &self.header
    }

    /// Whether it has a column.
    pub fn has(&self, column: &str) -> bool {
        self.columns.contains_key(column)
    }

    /// Its rows, in order.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> {
        self.rows.iter().map(|cells| Row { table: self, cells })
    }

    /// The table as a CSV file.
    pub fn to_csv(&self) -> Vec<u8> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        let header: csv::StringRecord = self.header.iter().map(|name| guarded(name)).collect();
        for record in std::iter::once(&header).chain(&self.rows) {
            writer.write_record(record).expect("rows are as long as the header");
        }
        writer.into_inner().expect("writing to memory cannot fail")
    }

    /// Reads up to so many rows, also as a spreadsheet saves them again: with semicolons, or a byte order mark.
    pub(crate) fn parse(mut input: impl BufRead, rows: usize) -> csv::Result<Table> {
        let first = input.fill_buf()?.iter().find(|byte| b",;".contains(byte));
        let mut reader = csv::ReaderBuilder::new().delimiter(*first.unwrap_or(&b',')).from_reader(input);
        let header = reader.headers()?.iter().map(|name| unguarded(name.trim()).into()).collect();
        Ok(Table { rows: reader.records().take(rows).collect::<Result<_, _>>()?, ..Table::new(header) })
    }
}

impl<'a> Row<'a> {
    /// A cell as text, which is empty if there is no such column.
    pub fn text(self, column: &str) -> &'a str {
        unguarded(self.table.columns.get(column).and_then(|&place| self.cells.get(place)).unwrap_or_default())
    }

    /// A cell as a number, which is zero if the cell holds none.
    pub fn number(self, column: &str) -> f64 {
        self.text(column).trim().parse().ok().filter(|number: &f64| number.is_finite()).unwrap_or(0.0)
    }
}

impl Cell {
    /// The cell as a CSV writer is to be given it.
    pub fn written(self) -> String {
        match self {
            Cell::Text(text) => guarded(&text),
            Cell::Number(Value::Count(count)) => count.to_string(),
            Cell::Number(Value::Real(0.0)) => "0".into(),
            Cell::Number(Value::Real(real)) => format!("{real:?}"),
        }
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Cell {
        Cell::Text(text.into())
    }
}

impl From<u64> for Cell {
    fn from(count: u64) -> Cell {
        Cell::Number(Value::Count(count))
    }
}

impl From<f64> for Cell {
    fn from(real: f64) -> Cell {
        Cell::Number(Value::Real(real))
    }
}

fn guarded(text: &str) -> String {
    if text.starts_with(FORMULA_STARTS) { format!("'{text}") } else { text.into() }
}

fn unguarded(cell: &str) -> &str {
    cell.strip_prefix('\'').unwrap_or(cell)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_no_formula_and_reads_back_as_it_was() {
        let names = ["=1+1", "-x", "'quoted", "a,\"b\"\nc", "plain"];
        let mut table = Table::new(vec!["name".into(), "value".into()]);
        names.iter().for_each(|&name| table.push(vec![name.into(), (-1.5e-9).into()]));
        let text = String::from_utf8(table.to_csv()).unwrap();
        assert!(text.starts_with("name,value\n'=1+1,-1.5e-9\n'-x,"), "{text}");
        let read = Table::parse(text.as_bytes(), 9).unwrap();
        assert!(
            read.rows()
                .map(|row| (row.text("name"), row.number("value")))
                .eq(names.map(|name| (name, -1.5e-9)))
        );
    }

    #[test]
    fn a_table_that_a_spreadsheet_saved_reads_as_the_clean_one() {
        let [saved, clean] =
            ["\u{feff}a; b\r\n1;2\r\n", "a,b\n1,2\n"].map(|text| Table::parse(text.as_bytes(), 9).unwrap());
        assert_eq!(saved, clean);
    }
}
