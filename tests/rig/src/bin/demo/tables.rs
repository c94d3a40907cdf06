//! Objects, as aligned columns.

use serde_json::Value;

use crate::scene::{Route, addresses, ingress, is_tainted};

pub fn print_nodes(nodes: &[Value]) {
    let rows = nodes.iter().map(|node| {
        [
            text(&node["metadata"]["name"]),
            if is_tainted(node) { "yes" } else { "no" }.into(),
            text(&node["spec"]["providerID"]),
            text(&node["metadata"]["labels"]["topology.kubernetes.io/region"]),
            addresses(node, "InternalIP").join(", "),
            addresses(node, "ExternalIP").join(", "),
        ]
    });
    print_table(
        [
            "NODE",
            "TAINTED",
            "PROVIDER ID",
            "REGION",
            "INTERNAL IP",
            "EXTERNAL IP",
        ],
        rows,
    );
}

pub fn print_routes(routes: &[Route]) {
    let rows = routes.iter().map(|route| {
        [
            route.destination.clone(),
            route.gateway.clone(),
            route.server.unwrap_or_default().into(),
        ]
    });
    print_table(["POD RANGE", "GATEWAY", "SERVER"], rows);
}

pub fn print_service(service: &Value) {
    let row = [
        text(&service["metadata"]["name"]),
        text(&service["spec"]["type"]),
        ingress(service).join(", "),
    ];
    print_table(["SERVICE", "TYPE", "ADDRESSES"], [row]);
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

fn print_table<const N: usize>(headings: [&str; N], rows: impl IntoIterator<Item = [String; N]>) {
    let rows = rows
        .into_iter()
        .map(|row| row.map(|cell| if cell.is_empty() { "-".into() } else { cell }));
    let rows: Vec<_> = std::iter::once(headings.map(String::from))
        .chain(rows)
        .collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter()
            .map(|row| row[column].len())
            .max()
            .unwrap_or_default()
    });
    println!();
    for row in rows {
        let cells: Vec<_> = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| format!("{cell:width$}"))
            .collect();
        println!("  {}", cells.join("  ").trim_end());
    }
}
