//! A CSV file as spreadsheets save it: any delimiter, titles, empty rows and either decimal mark.

use super::columns;
use crate::Error;

const DELIMITERS: [u8; 4] = *b",;\t|";
/// The first cell of a row at the end that sums up the others.
const SUMMARIES: [&str; 4] = ["total", "sum", "average", "mean"];
/// The header is among the first so many rows.
const TITLE_ROWS: usize = 100;

/// A row's line in the file, and its cells.
type Row = (usize, Vec<String>);

/// Named columns of text.
#[derive(Clone, Debug)]
pub struct Table {
    pub(super) header: Vec<String>,
    rows: Vec<Row>,
    /// The decimal mark, if some cell shows which it is.
    decimal: Option<char>,
}

impl Table {
    /// Reads a table. Its header is the first row that names cycles or seconds.
    pub fn parse(text: &str) -> Result<Table, Error> {
        let is_duration = |cell: &String| columns::DURATIONS.iter().any(|name| columns::same(name, cell));
        let header_with = |delimiter| {
            let mut rows = records(text, delimiter).take(TITLE_ROWS);
            Some((delimiter, rows.find(|(_, cells)| cells.len() > 1 && cells.iter().any(is_duration))?))
        };
        let Some((delimiter, (header_line, header))) = DELIMITERS.into_iter().find_map(header_with) else {
            return Err(Error::new(format!("no header names a column {}", columns::DURATIONS.join(" or "))));
        };
        let is_data = |(line, cells): &Row| {
            let is_empty = cells.iter().all(String::is_empty);
            let is_comment = cells.len() < header.len() && cells[0].starts_with('#');
            *line > header_line && !is_empty && !is_comment && *cells != header
        };
        let mut rows: Vec<Row> = records(text, delimiter).filter(is_data).collect();
        while rows.pop_if(|(_, cells)| SUMMARIES.iter().any(|word| columns::same(word, &cells[0]))).is_some()
        {
        }
        if let Some((line, cells)) =
            rows.iter().find(|(_, cells)| cells.iter().skip(header.len()).any(|cell| !cell.is_empty()))
        {
            return Err(Error::at(
                *line,
                format!("{} cells under a header of {}", cells.len(), header.len()),
            ));
        }
        if rows.is_empty() {
            return Err(Error::at(header_line, "there are no rows under the header"));
        }
        let shown = rows.iter().flat_map(|(_, cells)| cells).find_map(|cell| {
            match ['.', ','].map(|mark| number(cell, mark)) {
                [Some(_), None] => Some('.'),
                [None, Some(_)] => Some(','),
                _ => None,
            }
        });
        Ok(Table { header, rows, decimal: shown.or((delimiter == b',').then_some('.')) })
    }

    /// The name and cells of each column that holds text, such as a kernel's name.
    pub fn labels(&self) -> Vec<(&str, Vec<&str>)> {
        let cells = |column| (0..self.rows.len()).map(|row| self.cell(row, column)).collect::<Vec<_>>();
        let is_text = |cell: &&str| !cell.is_empty() && number(cell, '.').or(number(cell, ',')).is_none();
        let all = self.header.iter().enumerate().map(|(column, name)| (name.as_str(), cells(column)));
        all.filter(|(_, cells)| cells.iter().any(is_text)).collect()
    }

    fn cell(&self, row: usize, column: usize) -> &str {
        self.rows[row].1.get(column).map_or("", String::as_str)
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.header.iter().any(|other| columns::same(name, other))
    }

    pub(super) fn line(&self, row: usize) -> usize {
        self.rows[row].0
    }

    /// A column's numbers, none of which may be negative.
    pub(super) fn numbers(&self, name: &str) -> Result<Vec<f64>, Error> {
        let mut places = (0..self.header.len()).filter(|&column| columns::same(name, &self.header[column]));
        let column = match (places.next(), places.next()) {
            (Some(column), None) => column,
            (None, _) => return Err(Error::new(format!("there is no column {name:?}"))),
            _ => return Err(Error::new(format!("two columns are called {name:?}"))),
        };
        let read = |row| {
            let cell = self.cell(row, column);
            let value = number(cell, self.decimal.unwrap_or('.'));
            let cause = match value {
                _ if self.decimal.is_none() && value != number(cell, ',') => {
                    "can be read in two ways; save the file without thousands separators, with commas between cells"
                }
                Some(value @ 0.0..1e30) => return Ok(value),
                _ => "is not a number from 0 to 1e30",
            };
            Err(Error::at(self.line(row), format!("{name}: {cell:?} {cause}")))
        };
        (0..self.rows.len()).map(read).collect()
    }
}

fn records(text: &str, delimiter: u8) -> impl Iterator<Item = Row> {
    let reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    let (mut line, mut counted) = (1, 0);
    // Text is UTF-8 and rows may differ in length, so no record can fail.
    reader.into_records().flatten().map(move |record| {
        let start = record.position().map_or(0, |position| position.byte() as usize);
        let start = text.len() - text[start..].trim_start_matches(['\r', '\n']).len();
        let passed = &text[std::mem::replace(&mut counted, start)..start];
        line += passed.matches('\n').count().max(passed.matches('\r').count());
        (line, record.iter().map(|cell| cell.trim().trim_matches('"').to_string()).collect())
    })
}

/// A number with this decimal mark, and perhaps thousands separators or a percent sign.
fn number(cell: &str, decimal: char) -> Option<f64> {
    if let Some(percent) = cell.strip_suffix('%') {
        return Some(number(percent.trim_end(), decimal)? / 100.0);
    }
    let (whole, fraction) = cell.split_once(decimal).unwrap_or((cell, ""));
    let groups: Vec<&str> = whole.split(|c: char| ".,'\u{2019}".contains(c) || c.is_whitespace()).collect();
    let is_thousand = |group: &&str| group.len() == 3 && group.bytes().all(|digit| digit.is_ascii_digit());
    let is_grouped = (1..=3).contains(&groups[0].len())
        && !groups[0].starts_with('0')
        && groups[1..].iter().all(is_thousand);
    let plain = if fraction.is_empty() { groups.concat() } else { format!("{}.{fraction}", groups.concat()) };
    plain.parse().ok().filter(|_| groups.len() == 1 || is_grouped)
}
