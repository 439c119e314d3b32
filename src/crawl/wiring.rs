//! Connects a pile to the real network.

use std::time::Duration;

use anyhow::{Context, Result};

use super::MemoryPlan;
use crate::net::{Fetcher, Options};
use crate::settings::Settings;
use crate::storage::{Folder, SpoolPool};

/// A fetcher set up by a pile's settings.
pub fn fetcher(folder: &Folder, settings: &Settings, spools: SpoolPool) -> Result<Fetcher> {
    let read = |name: &String| {
        folder
            .read_all(name)?
            .with_context(|| format!("{} is missing", folder.describe(name)))
    };
    let options = Options {
        connections: MemoryPlan::new(settings).connections,
        user_agent: settings.user_agent(),
        deadline: Duration::from_secs(settings.timeout_s.into()),
        extra_roots_pem: settings
            .ca_file
            .as_ref()
            .map(read)
            .transpose()?
            .unwrap_or_default(),
        ..Options::default()
    };
    Fetcher::new(options, spools)
}
