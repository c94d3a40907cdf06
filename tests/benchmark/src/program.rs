//! The controllers under measurement.

use std::fmt;
use std::path::{Path, PathBuf};

use rig::{Daemon, Launch, World};

use crate::hccm;

const TUNING: [&str; 4] = [
    "--concurrent-service-syncs=10",
    "--concurrent-node-syncs=10",
    "--kube-api-qps=1000",
    "--kube-api-burst=1000",
];

pub enum Program {
    Hccmd(PathBuf),
    Hccm(PathBuf),
    TunedHccm(PathBuf),
}

impl Program {
    pub fn binary(&self) -> &Path {
        let (Self::Hccmd(binary) | Self::Hccm(binary) | Self::TunedHccm(binary)) = self;
        binary
    }

    pub fn spawn(&self, world: &World, launch: Launch) -> Daemon {
        match self {
            Self::Hccmd(_) => launch.spawn(),
            Self::Hccm(binary) => hccm::spawn(world, launch, binary),
            Self::TunedHccm(binary) => {
                hccm::spawn(world, TUNING.into_iter().fold(launch, Launch::arg), binary)
            }
        }
    }
}

impl fmt::Display for Program {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Hccmd(_) => "hccmd",
            Self::Hccm(_) => "HCCM",
            Self::TunedHccm(_) => "HCCM tuned",
        })
    }
}
