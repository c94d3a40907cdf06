//! A Node's labels in two allocations. As a map they would be most of its size.

use crate::Labels;

#[derive(Clone, Debug, PartialEq)]
pub struct PackedLabels {
    text: Box<str>,
    /// Where each key starts, where its value starts, and where that ends. Sorted by key.
    bounds: Box<[[usize; 3]]>,
}

impl PackedLabels {
    pub fn get(&self, key: &str) -> Option<&str> {
        let index = self
            .bounds
            .binary_search_by_key(&key, |&[start, split, _]| &self.text[start..split])
            .ok()?;
        let [_, split, end] = self.bounds[index];
        Some(&self.text[split..end])
    }

    pub fn contains_key(&self, key: &str) -> bool {
        self.get(key).is_some()
    }
}

impl From<Labels> for PackedLabels {
    fn from(labels: Labels) -> Self {
        let mut text = String::with_capacity(
            labels
                .iter()
                .map(|(key, value)| key.len() + value.len())
                .sum(),
        );
        let pack = |(key, value): (String, String)| {
            let start = text.len();
            text.extend([key.as_str(), &value]);
            [start, start + key.len(), text.len()]
        };
        let bounds = labels.into_iter().map(pack).collect();
        Self {
            text: text.into(),
            bounds,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection, prelude::*};

    use super::*;

    proptest! {
        #![proptest_config(fixtures::seeded(512))]

        #[test]
        fn answers_as_the_map_does(map in collection::btree_map("[aé]{0,3}", "[aé]{0,2}", 0..9), key in "[aé]{0,3}") {
            let packed = PackedLabels::from(map.clone());
            prop_assert_eq!(packed.get(&key), map.get(&key).map(String::as_str));
        }
    }
}
