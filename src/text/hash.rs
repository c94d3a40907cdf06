//! FNV-1a, for what must come out the same in every release. The standard hasher may change.

use std::hash::Hasher;

use fnv::FnvHasher;

/// Each part ends with a zero byte, so that it matters where one ends.
pub fn stable_hash(parts: &[&str]) -> u64 {
    let mut hasher = FnvHasher::default();
    for part in parts {
        hasher.write(part.as_bytes());
        hasher.write_u8(0);
    }
    hasher.finish()
}

pub fn checksum(text: &str) -> u64 {
    let mut hasher = FnvHasher::default();
    hasher.write(text.as_bytes());
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hashes_are_those_in_stored_names() {
        assert_eq!(stable_hash(&[]), 0xcbf2_9ce4_8422_2325);
        assert_eq!(stable_hash(&[""]), 0xaf63_bd4c_8601_b7df);
        assert_eq!(stable_hash(&["default/web"]), 0xe75e_27d6_97fb_99c1);
        assert_eq!(stable_hash(&["ab", "ç"]), 0xde22_d06c_9a38_c820);
        assert_eq!(stable_hash(&["a", "bç"]), 0x9f2a_df14_1512_6844);
    }
}
