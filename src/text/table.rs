//! Aligned columns for a terminal.

use comfy_table::{ColumnConstraint, Table, Width, presets};

/// A longer cell is folded, so that it does not push every other row aside.
const MAX_WIDTH: u16 = 100;
const GAP: u16 = 2;

pub fn render<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .add_row(header.map(shown));
    for row in rows {
        table.add_row(row.map(|cell| shown(&cell)));
    }
    for column in table.column_iter_mut() {
        column.set_padding((0, GAP));
        if column.index + 1 < N {
            column.set_constraint(ColumnConstraint::UpperBoundary(Width::Fixed(
                MAX_WIDTH + GAP,
            )));
        }
    }
    table.trim_fmt() + "\n"
}

fn shown(cell: &str) -> String {
    if cell.is_empty() {
        "-".into()
    } else {
        super::plain(cell)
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
        let line = "x".repeat(100);
        let table = render(["A", "B"], [[line.repeat(2), line.repeat(2)]]);
        assert_eq!(
            table,
            format!("{:100}  B\n{line}  {line}{line}\n{line}\n", "A")
        );
    }
}
