//! Text files as editors save them.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use encoding_rs::{Encoding, UTF_8};

/// No configuration, token or kubeconfig comes near this size.
const MAX_BYTES: u64 = 1 << 20;

/// Reads UTF-8, or UTF-16 with a byte order mark, as Windows tools write it.
pub fn read(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?
        .take(MAX_BYTES + 1)
        .read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(io::Error::other("it is larger than the limit of 1 MiB"));
    }
    let (text, _, is_malformed) = UTF_8.decode(without_stray_byte(&bytes));
    if is_malformed {
        return Err(io::Error::other("it is not UTF-8 text; save it as UTF-8"));
    }
    Ok(text.into_owned())
}

/// A Unix tool may end a UTF-16 file with a newline of one byte.
fn without_stray_byte(bytes: &[u8]) -> &[u8] {
    match Encoding::for_bom(bytes) {
        Some((encoding, _)) if encoding != UTF_8 => &bytes[..bytes.len() - bytes.len() % 2],
        _ => bytes,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_saved(bytes: &[u8]) -> io::Result<String> {
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, bytes)?;
        read(file.path())
    }

    #[test]
    fn a_byte_order_mark_chooses_the_encoding() {
        let files: [&[u8]; 5] = [
            b"a\xc3\xa9",
            b"\xef\xbb\xbfa\xc3\xa9",
            b"\xff\xfea\0\xe9\0",
            b"\xff\xfea\0\xe9\0\n",
            b"\xfe\xff\0a\0\xe9",
        ];
        for bytes in files {
            assert_eq!(read_saved(bytes).unwrap(), "aé", "{bytes:?}");
        }
    }

    #[test]
    fn what_is_not_unicode_is_refused() {
        let files: [&[u8]; 3] = [b"a\xe9", b"\xef\xbb\xbfa\xc3", b"\xff\xfe\0\xd8a\0"];
        for bytes in files {
            let error = read_saved(bytes).unwrap_err().to_string();
            assert!(error.starts_with("it is not UTF-8 text"), "{bytes:?}");
        }
    }

    #[test]
    fn the_size_is_limited() {
        assert!(read_saved(&vec![b'a'; 1 << 20]).is_ok());
        assert!(read_saved(&vec![b'a'; (1 << 20) + 1]).is_err());
    }
}
