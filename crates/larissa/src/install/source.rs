//! Chooses the source that the TorchScript worker is built from.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use super::origin::Origin;
use super::worker_files::{WORKER, fingerprint, is_checkout};
use crate::terminal;

const USE_SOURCE: &str = "pass --source PATH with a checkout of the code that this larissa was built from";

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Source {
    Checkout(PathBuf),
    /// The binary's revision, since its checkout is gone or has changed.
    Git {
        revision: String,
    },
    Registry,
}

impl Source {
    /// This only reads.
    pub(super) fn choose(origin: &Origin, chosen: Option<&Path>) -> Result<Self> {
        if let Some(chosen) = chosen {
            let shown = chosen.display();
            ensure!(is_checkout(chosen), "--source {shown} has no crates/{WORKER}; give the top folder of a checkout");
            if origin.fingerprint.is_some() && !is_source_of(origin, chosen) {
                terminal::warn(format_args!("warning: {shown} differs from the code that this larissa was built from"));
            }
            return Ok(Self::Checkout(std::path::absolute(chosen)?));
        }
        let Some(checkout) = origin.checkout.map(Path::new) else { return Ok(Self::Registry) };
        if is_checkout(checkout) && (!origin.is_release || is_source_of(origin, checkout)) {
            return Ok(Self::Checkout(checkout.to_owned()));
        }
        match origin.revision {
            Some(revision) => Ok(Self::Git { revision: revision.to_owned() }),
            None => bail!("{}, where this larissa was built, is gone or has changed; {USE_SOURCE}", checkout.display()),
        }
    }
}

/// Makes `folder` a checkout of `revision`, from the first repository that has it.
pub(super) fn fetch(origin: &Origin, revision: &str, folder: &Path) -> Result<()> {
    if is_source_of(origin, folder) {
        return Ok(());
    }
    // An interrupted git leaves locks behind.
    if folder.exists() {
        std::fs::remove_dir_all(folder).with_context(|| format!("cannot remove {}", folder.display()))?;
    }
    std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    git(folder, &["init", "--quiet"])?;

    let published = Some(env!("CARGO_PKG_REPOSITORY")).filter(|url| !url.is_empty());
    let repositories: Vec<_> = [origin.checkout, origin.remote, published].into_iter().flatten().collect();
    let has_it =
        |repository: &&str| git(folder, &["fetch", "--quiet", "--depth=1", "--", repository, revision]).is_ok();
    ensure!(
        repositories.iter().any(has_it),
        "cannot fetch revision {revision}, which this larissa was built from, from {}; clone Larissa, run `git \
         checkout {revision}` there, and pass that folder as --source PATH",
        repositories.join(" or ")
    );
    git(folder, &["checkout", "--quiet", "--detach", revision])?;
    ensure!(
        is_source_of(origin, folder),
        "this larissa was built with changes that are not in revision {revision}; build it again, or {USE_SOURCE}"
    );
    Ok(())
}

fn is_source_of(origin: &Origin, checkout: &Path) -> bool {
    fingerprint(checkout).is_ok_and(|found| Some(&*found) == origin.fingerprint)
}

fn git(folder: &Path, arguments: &[&str]) -> Result<()> {
    let mut git = Command::new("git");
    // Inside a git hook, these would point at the user's own repository.
    git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    let output = git.args(arguments).current_dir(folder).output().context("cannot start git")?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "`git {}` failed: {}", arguments.join(" "), complaint.trim());
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::{env, fs, process};

    use super::*;

    const DEPENDENCY: &str = "crates/larissa-tensor/lib.rs";

    /// A repository with one commit, from which a release was built.
    struct Repository {
        root: PathBuf,
        checkout: String,
        fingerprint: String,
        revision: String,
    }

    impl Repository {
        fn new(name: &str) -> Self {
            let root = env::temp_dir().join(format!("larissa-source-{}-{name}", process::id()));
            let checkout = root.join("checkout").to_str().unwrap().to_owned();
            let mut new = Self { root, checkout, fingerprint: String::new(), revision: String::new() };
            new.write(&format!("crates/{WORKER}/Cargo.toml"), "larissa-tensor.workspace = true");
            new.write("crates/larissa-tensor/Cargo.toml", "[package]\n[dev-dependencies]\nlarissa-http = \"1\"");
            new.write(DEPENDENCY, "first");
            git(new.path(), &["init", "--quiet", "--initial-branch=main"]).unwrap();
            new.commit();
            new.fingerprint = fingerprint(new.path()).unwrap();
            new.revision = fs::read_to_string(new.path().join(".git/refs/heads/main")).unwrap().trim().to_owned();
            new
        }

        fn path(&self) -> &Path {
            Path::new(&self.checkout)
        }

        fn write(&self, file: &str, text: &str) {
            let path = self.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }

        fn commit(&self) {
            git(self.path(), &["add", "."]).unwrap();
            let identity = ["-c", "user.name=a", "-c", "user.email=a@example.com", "-c", "commit.gpgsign=false"];
            git(self.path(), &[&identity[..], &["commit", "-m", "a"]].concat()).unwrap();
        }

        fn origin(&self) -> Origin<'_> {
            Origin {
                version: "1.0.0",
                is_release: true,
                checkout: Some(&self.checkout),
                fingerprint: Some(&self.fingerprint),
                revision: Some(&self.revision),
                remote: None,
            }
        }

        fn fetched_dependency(&self, origin: &Origin) -> Result<String> {
            let folder = self.root.join("fetched");
            fetch(origin, &self.revision, &folder)?;
            Ok(fs::read_to_string(folder.join(DEPENDENCY))?)
        }
    }

    impl Drop for Repository {
        fn drop(&mut self) {
            _ = fs::remove_dir_all(&self.root);
        }
    }

    #[test]
    fn a_release_uses_its_checkout_until_the_workers_files_change() {
        let repository = Repository::new("release");
        let origin = repository.origin();
        repository.write("crates/larissa-http/lib.rs", "unrelated");
        repository.write("crates/larissa-tensor/.lib.rs.swp", "litter");
        assert_eq!(Source::choose(&origin, None).unwrap(), Source::Checkout(repository.path().into()));

        repository.write(DEPENDENCY, "second");
        repository.commit();
        assert_eq!(Source::choose(&origin, None).unwrap(), Source::Git { revision: repository.revision.clone() });
        assert_eq!(repository.fetched_dependency(&origin).unwrap(), "first");
    }

    #[test]
    fn a_dev_build_and_the_option_follow_a_changed_checkout() {
        let repository = Repository::new("dev");
        repository.write(DEPENDENCY, "second");
        let checkout = Source::Checkout(repository.path().into());
        assert_eq!(Source::choose(&Origin { is_release: false, ..repository.origin() }, None).unwrap(), checkout);
        assert_eq!(Source::choose(&repository.origin(), Some(repository.path())).unwrap(), checkout);
    }

    #[test]
    fn a_checkout_that_is_gone_is_replaced_by_the_remote_or_by_advice() {
        let repository = Repository::new("gone");
        let gone = repository.root.join("gone");
        let origin = Origin { checkout: gone.to_str(), ..repository.origin() };
        let error = repository.fetched_dependency(&origin).unwrap_err().to_string();
        assert!(error.contains(&format!("git checkout {}", repository.revision)), "{error}");

        let origin = Origin { remote: Some(&repository.checkout), ..origin };
        assert_eq!(repository.fetched_dependency(&origin).unwrap(), "first");

        let error = Source::choose(&Origin { revision: None, ..origin }, None).unwrap_err().to_string();
        assert!(error.contains("--source PATH"), "{error}");
    }

    #[test]
    fn a_revision_is_not_built_in_place_of_uncommitted_changes() {
        let repository = Repository::new("uncommitted");
        let origin = Origin { fingerprint: Some("uncommitted"), ..repository.origin() };
        let error = repository.fetched_dependency(&origin).unwrap_err().to_string();
        assert!(error.contains("changes that are not in revision"), "{error}");
    }
}
