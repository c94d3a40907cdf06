//! Aligned columns for a terminal.

/// A longer cell overflows, so that it does not push every other row aside.
const MAX_WIDTH: usize = 100;

pub fn render<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut lines = vec![header.map(shown)];
    for row in rows {
        lines.push(row.map(|cell| shown(&cell)));
    }
    let widths: [usize; N] = std::array::from_fn(|column| {
        let lengths = lines.iter().map(|line| line[column].chars().count());
        lengths.max().unwrap_or(0).min(MAX_WIDTH)
    });

    let mut table = String::new();
    for line in &lines {
        let cells = line.iter().zip(widths);
        let padded: String = cells
            .map(|(cell, width)| format!("{cell:width$}  "))
            .collect();
        table += padded.trim_end();
        table.push('\n');
    }
    table
}

fn shown(cell: &str) -> String {
    if cell.is_empty() {
        "-".into()
    } else {
        cell.replace(char::is_control, " ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_cell_shows_on_its_own_line_and_column() {
        let rows = [["größe", "a\tb\n"], ["", ""]].map(|row| row.map(String::from));
        assert_eq!(render(["A", "B"], rows), "A      B\ngröße  a b\n-      -\n");
    }

    #[test]
    fn one_long_cell_does_not_push_the_other_rows_aside() {
        let long = "x".repeat(500);
        let table = render(["A", "B"], [[long.clone(), "y".into()]]);
        assert_eq!(table, format!("{:100}  B\n{long}  y\n", "A"));
    }
}
