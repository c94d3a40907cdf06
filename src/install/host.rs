//! The file system being installed to. Every path given is absolute, as the booted system sees it.

use std::{
    fs::{self, DirBuilder, File, OpenOptions, Permissions},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt, symlink},
    path::{Path, PathBuf},
    time::SystemTime,
};

use super::Error;
use crate::text;

pub struct Host {
    root: PathBuf,
}

impl Host {
    pub fn open(root: &Path) -> Result<Self, Error> {
        match root.canonicalize() {
            Ok(root) if root.is_dir() => Ok(Self { root }),
            _ => Err(Error::NoRoot(root.into())),
        }
    }

    /// Whether this is the running system rather than an image.
    pub fn is_live(&self) -> bool {
        self.root == Path::new("/")
    }

    pub fn locate(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = path.as_ref();
        self.root.join(path.strip_prefix("/").unwrap_or(path))
    }

    /// A dangling link counts: somebody put it there.
    pub fn has(&self, path: impl AsRef<Path>) -> bool {
        self.locate(path).symlink_metadata().is_ok()
    }

    pub fn modified(&self, path: impl AsRef<Path>) -> Option<SystemTime> {
        self.locate(path)
            .symlink_metadata()
            .and_then(|metadata| metadata.modified())
            .ok()
    }

    pub fn link_target(&self, path: impl AsRef<Path>) -> Option<PathBuf> {
        self.locate(path).read_link().ok()
    }

    pub fn read(&self, path: impl AsRef<Path>) -> Result<Option<Vec<u8>>, Error> {
        self.attempt("read", path, |path| unless_absent(fs::read(path)))
    }

    pub fn read_text(&self, path: impl AsRef<Path>) -> Result<Option<String>, Error> {
        Ok(self
            .read(path)?
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    /// Reads a file that a person may have saved, with a byte order mark or as UTF-16.
    pub fn read_typed_text(&self, path: impl AsRef<Path>) -> Result<Option<String>, Error> {
        // An absolute link in an image points into the image.
        let target = self
            .link_target(&path)
            .filter(|target| target.is_absolute());
        let path = target.as_deref().unwrap_or(path.as_ref());
        // What is not Unicode is most likely a comment in Latin-1.
        text::read(&self.locate(path))
            .map(Some)
            .or_else(|_| self.read_text(path))
    }

    pub fn is_same(&self, path: &Path, other: &Path) -> bool {
        let resolved = |path| {
            self.locate(path)
                .canonicalize()
                .unwrap_or_else(|_| self.locate(path))
        };
        resolved(path) == resolved(other)
    }

    /// The directory's entries, sorted by name.
    pub fn list(&self, directory: &Path) -> Result<Vec<PathBuf>, Error> {
        self.attempt("list", directory, |located| {
            let entries = unless_absent(fs::read_dir(located))?.into_iter().flatten();
            let mut paths = entries
                .map(|entry| Ok(directory.join(entry?.file_name())))
                .collect::<io::Result<Vec<_>>>()?;
            paths.sort();
            Ok(paths)
        })
    }

    /// Replaces the file in one step, so that k3s never applies half a manifest.
    pub fn write(&self, path: &Path, content: &[u8], mode: u32) -> Result<(), Error> {
        self.attempt("write", path, |path| {
            create_parent(path)?;
            let draft = path.with_added_extension("hccmd-draft");
            unless_absent(fs::remove_file(&draft))?;
            let mut file = OpenOptions::new()
                .write(true)
                .create_new(true)
                .mode(mode)
                .open(&draft)?;
            let published = fill(&mut file, content, mode).and_then(|()| fs::rename(&draft, path));
            published.inspect_err(|_| drop(fs::remove_file(&draft)))
        })
    }

    pub fn create_private_directory(&self, path: &Path) -> Result<(), Error> {
        self.attempt("create", path, |path| {
            create_parent(path)?;
            DirBuilder::new().recursive(true).mode(0o700).create(path)
        })
    }

    pub fn link(&self, path: &Path, target: &Path) -> Result<(), Error> {
        self.attempt("link", path, |path| {
            create_parent(path)?;
            unless_absent(fs::remove_file(path))?;
            symlink(target, path)
        })
    }

    pub fn remove(&self, path: &Path) -> Result<(), Error> {
        self.attempt("remove", path, |path| {
            if path.symlink_metadata()?.is_dir() {
                fs::remove_dir(path)
            } else {
                fs::remove_file(path)
            }
        })
    }

    fn attempt<T>(
        &self,
        action: &'static str,
        path: impl AsRef<Path>,
        operation: impl FnOnce(&Path) -> io::Result<T>,
    ) -> Result<T, Error> {
        let path = self.locate(path);
        operation(&path).map_err(|source| Error::Io {
            action,
            path,
            source,
        })
    }
}

fn fill(file: &mut File, content: &[u8], mode: u32) -> io::Result<()> {
    file.write_all(content)?;
    // The umask may have narrowed the mode given at creation.
    file.set_permissions(Permissions::from_mode(mode))?;
    file.sync_all()
}

fn create_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), |parent| {
        DirBuilder::new().recursive(true).mode(0o755).create(parent)
    })
}

fn unless_absent<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
