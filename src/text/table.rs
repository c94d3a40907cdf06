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
