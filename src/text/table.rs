//! Aligned columns for a terminal.

pub fn render<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let shown = |cell: String| {
        if cell.is_empty() {
            "-".into()
        } else {
            cell.replace(char::is_control, " ")
        }
    };
    let rows: Vec<[String; N]> = [header.map(String::from)]
        .into_iter()
        .chain(rows)
        .map(|row| row.map(shown))
        .collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    });
    let line = |row: &[String; N]| {
        let cells: String = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| format!("{cell:width$}  ", width = width.min(100)))
            .collect();
        format!("{}\n", cells.trim_end())
    };
    rows.iter().map(line).collect()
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
