//! `larissa models`.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::ValueHint;
use larissa_client::protocol::{IndexEntry, IndexRequest, UnloadRequest};
use larissa_client::{Client, ClientError, Status};

use super::connection::{Connection, Headers};
use super::{output, upload};
use crate::terminal;

#[derive(clap::Args)]
pub(crate) struct Flags {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print the list as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Load a model, or load it again, and wait until it is ready
    Load {
        /// The model
        name: String,
        /// Use this config, as pbtxt or JSON, in place of the model's own
        #[arg(long, value_name = "FILE")]
        config: Option<PathBuf>,
        /// Upload this model folder, which holds numbered version folders, in place of the server's files
        #[arg(long, value_name = "FOLDER", value_hint = ValueHint::DirPath)]
        from: Option<PathBuf>,
        #[command(flatten)]
        headers: Headers,
    },
    /// Unload a model
    Unload {
        /// The model
        name: String,
        /// Also unload the models that were loaded for its sake
        #[arg(long)]
        dependents: bool,
        #[command(flatten)]
        headers: Headers,
    },
}

pub(crate) fn run(flags: &Flags) -> Result<()> {
    let headers = flags.action.as_ref().map(|(Action::Load { headers, .. } | Action::Unload { headers, .. })| headers);
    flags.connection.run(headers, async |client| match &flags.action {
        None => list(client, flags.json).await,
        Some(_) if flags.json => bail!("--json applies only to the list of models"),
        Some(Action::Load { name, config, from, .. }) => {
            let request = upload::request(config.as_deref(), from.as_deref())?;
            client.load(name, request).await.with_context(|| format!("cannot load {name:?}"))?;
            terminal::print(format_args!("loaded {}", terminal::as_text(name, "")));
            Ok(())
        }
        Some(Action::Unload { name, dependents, .. }) => unload(client, name, *dependents).await,
    })
}

async fn list(client: &Client, json: bool) -> Result<()> {
    let entries = client.index(IndexRequest::default()).await.map_err(|error| {
        let context = match error.status() {
            Status::NotFound | Status::Unimplemented => "the server at that address has no list of models",
            _ => "cannot list the models",
        };
        anyhow::Error::new(error).context(context)
    })?;
    if json { output::print_json(&serde_json::to_string_pretty(&entries)?) } else { output::print(&table(&entries)) }
}

async fn unload(client: &Client, name: &str, dependents: bool) -> Result<()> {
    // Servers accept any name, so a misspelt one would pass for a success.
    let known = match client.index(IndexRequest::default()).await {
        Err(error @ (ClientError::Connect { .. } | ClientError::Timeout { .. })) => return Err(error.into()),
        other => other.ok(),
    };
    let mut request = UnloadRequest::default();
    request.unload_dependents = dependents;
    client.unload(name, request).await.with_context(|| format!("cannot unload {name:?}"))?;
    if let Some(known) = known.filter(|known| known.iter().all(|entry| entry.name != name)) {
        match larissa_config::closest(name, known.iter().map(|entry| entry.name.as_str())) {
            Some(similar) => bail!("the server lists no model {name:?}; did you mean {similar:?}?"),
            None => bail!("the server lists no model {name:?}; `larissa models` shows those that it has"),
        }
    }
    terminal::print(format_args!("unloaded {}", terminal::as_text(name, "")));
    Ok(())
}

fn table(entries: &[IndexEntry]) -> String {
    let cell = |text: &str| if text.is_empty() { "-".into() } else { terminal::as_text(text, "").replace('\n', "\\n") };
    let mut rows = vec![(["NAME", "VERSION", "STATE"].map(String::from), "REASON")];
    rows.extend(entries.iter().map(|e| ([&e.name, &e.version, &e.state].map(|text| cell(text)), e.reason.as_str())));
    let widths = [0, 1, 2].map(|column| rows.iter().map(|(cells, _)| cells[column].chars().count() + 2).max());
    let widths = widths.map(Option::unwrap_or_default);
    let indent = " ".repeat(widths.iter().sum());
    let line = |(cells, reason): &([String; 3], &str)| {
        let padded =
            cells.iter().zip(widths).map(|(cell, width)| cell.clone() + &indent[..width - cell.chars().count()]);
        (padded.collect::<String>() + &terminal::as_text(reason, &indent)).trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
