//! What a command will do. Applying a step decides nothing.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use secrecy::{ExposeSecret, SecretSlice};

use super::{Error, host::Host, service};

#[derive(Default)]
pub struct Plan {
    pub steps: Vec<Step>,
    /// What is left for the operator to know or do.
    pub notes: Vec<String>,
}

impl Plan {
    pub fn changes(&self, path: impl AsRef<Path>) -> bool {
        self.steps.iter().any(|step| match step {
            Step::Write { path: changed, .. } | Step::Remove(changed) => changed == path.as_ref(),
            _ => false,
        })
    }
}

pub enum Step {
    CreatePrivateDirectory(PathBuf),
    Write {
        path: PathBuf,
        content: SecretSlice<u8>,
        mode: u32,
    },
    Link {
        path: PathBuf,
        target: PathBuf,
    },
    Remove(PathBuf),
    Systemctl(Vec<String>),
}

impl Step {
    pub fn write(path: impl Into<PathBuf>, content: impl Into<Vec<u8>>, mode: u32) -> Self {
        Self::Write {
            path: path.into(),
            content: content.into().into(),
            mode,
        }
    }

    pub fn apply(&self, host: &Host) -> Result<(), Error> {
        match self {
            Self::CreatePrivateDirectory(path) => host.create_private_directory(path),
            Self::Write {
                path,
                content,
                mode,
            } => host.write(path, content.expose_secret(), *mode),
            Self::Link { path, target } => host.link(path, target),
            Self::Remove(path) => host.remove(path),
            Self::Systemctl(arguments) => service::systemctl(arguments),
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::CreatePrivateDirectory(path) => write!(f, "create {}", path.display()),
            Self::Write { path, .. } => write!(f, "write {}", path.display()),
            Self::Link { path, target } => {
                write!(f, "link {} to {}", path.display(), target.display())
            }
            Self::Remove(path) => write!(f, "remove {}", path.display()),
            Self::Systemctl(arguments) => write!(f, "run systemctl {}", arguments.join(" ")),
        }
    }
}
