//! Records where this binary's source is, so that `larissa install torch` can build a worker from the same.

#[path = "src/install/worker_files.rs"]
mod worker_files;

use std::error::Error;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    let is_release = env::var("PROFILE")? == "release";
    record("PROFILE", if is_release { "release" } else { "dev" });
    println!("cargo::rerun-if-changed=build.rs");

    let package = fs::canonicalize(env::var("CARGO_MANIFEST_DIR")?)?;
    // A package from a registry has no workspace around it, and is known by its version alone.
    let Some(checkout) = package.ancestors().nth(2).filter(|root| worker_files::is_checkout(root)) else {
        return Ok(());
    };
    record("CHECKOUT", &checkout.to_string_lossy());
    record("FINGERPRINT", &worker_files::fingerprint(checkout)?);
    for path in worker_files::paths(checkout)? {
        println!("cargo::rerun-if-changed={}", checkout.join(path).display());
    }
    // A dev build follows its checkout, and should not be linked again at every commit.
    if is_release && checkout.join(".git").exists() {
        record_revision(checkout);
    }
    Ok(())
}

fn record_revision(checkout: &Path) {
    if let Some(revision) = git(checkout, &["rev-parse", "HEAD"]) {
        record("REVISION", &revision);
    }
    if let Some(remote) = git(checkout, &["remote", "get-url", "origin"]) {
        record("REMOTE", &without_credentials(&remote));
    }
    let moves = git(checkout, &["rev-parse", "--git-path", "logs/HEAD"]).map(|path| checkout.join(path));
    if let Some(moves) = moves.filter(|path| path.exists()) {
        println!("cargo::rerun-if-changed={}", moves.display());
    }
}

/// A CI system puts a token in the remote's URL, which must not ship in the binary.
fn without_credentials(url: &str) -> String {
    match (url.split_once("://"), url.rsplit_once('@')) {
        (Some((scheme, _)), Some((_, place))) if scheme.starts_with("http") => format!("{scheme}://{place}"),
        _ => url.to_owned(),
    }
}

fn git(checkout: &Path, arguments: &[&str]) -> Option<String> {
    let output = Command::new("git").args(arguments).current_dir(checkout).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn record(name: &str, value: &str) {
    println!("cargo::rustc-env=LARISSA_BUILD_{name}={value}");
}
