//! Markdown tables and the figures in them.

#[derive(Clone, Copy)]
pub enum Unit {
    Seconds,
    Mebibytes,
    Count,
    /// A count divided among several.
    Share,
    Percent,
}

impl Unit {
    pub fn show(self, value: f64) -> String {
        match self {
            Self::Seconds if value < 10.0 => format!("{value:.2} s"),
            Self::Seconds => format!("{value:.1} s"),
            Self::Mebibytes => format!("{value:.1} MiB"),
            Self::Count => format!("{value:.0}"),
            Self::Share => format!("{value:.1}"),
            Self::Percent => format!("{value:.1}%"),
        }
    }
}

pub fn markdown<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut table = format!("| {} |\n|{}\n", headings.join(" | "), "---|".repeat(N));
    table.extend(
        rows.into_iter()
            .map(|cells| format!("| {} |\n", cells.join(" | "))),
    );
    table
}

pub fn verdict(is_met: bool) -> String {
    if is_met { "yes" } else { "**no**" }.into()
}
