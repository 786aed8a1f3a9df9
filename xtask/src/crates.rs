//! The crates that are published.

use anyhow::{Context, Result};
use serde_json::Value;

use crate::{process::Run, workspace::Workspace};

/// `cuda` needs nvcc. `libtorch` needs that library, and `cargo xtask test --full` builds it.
const FEATURES_NEEDING_TOOLS: [&str; 2] = ["cuda", "libtorch"];

pub(crate) struct Crate {
    pub(crate) name: String,
    pub(crate) is_library: bool,
    /// Those that build on any machine, apart from `default`.
    pub(crate) features: Vec<String>,
}

impl Crate {
    pub(crate) fn all(workspace: &Workspace) -> Result<Vec<Self>> {
        let metadata: Value =
            serde_json::from_str(&workspace.cargo(&["metadata", "--format-version=1", "--no-deps"]).read()?)?;
        let packages = metadata["packages"].as_array().context("cargo lists no packages")?;
        let published = packages.iter().filter(|package| package["publish"].is_null());
        published.map(|package| Self::described_by(package).context("cargo's metadata has an unknown form")).collect()
    }

    fn described_by(package: &Value) -> Option<Self> {
        let is_plain = |feature: &&String| *feature != "default" && !FEATURES_NEEDING_TOOLS.contains(&feature.as_str());
        Some(Self {
            name: package["name"].as_str()?.to_owned(),
            is_library: package["targets"].as_array()?.iter().any(|target| target["kind"][0] == "lib"),
            features: package["features"].as_object()?.keys().filter(is_plain).cloned().collect(),
        })
    }
}
