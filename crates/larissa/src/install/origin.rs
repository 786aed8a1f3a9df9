//! What the build script recorded about this binary's source.

/// Where a binary came from. One from a registry has only a version.
pub(super) struct Origin<'a> {
    pub(super) version: &'a str,
    pub(super) is_release: bool,
    pub(super) checkout: Option<&'a str>,
    /// Of the worker's files, as they were in the checkout.
    pub(super) fingerprint: Option<&'a str>,
    pub(super) revision: Option<&'a str>,
    pub(super) remote: Option<&'a str>,
}

impl Origin<'_> {
    pub(super) fn of_this_binary() -> Self {
        Self {
            version: env!("CARGO_PKG_VERSION"),
            is_release: env!("LARISSA_BUILD_PROFILE") == "release",
            checkout: option_env!("LARISSA_BUILD_CHECKOUT"),
            fingerprint: option_env!("LARISSA_BUILD_FINGERPRINT"),
            revision: option_env!("LARISSA_BUILD_REVISION"),
            remote: option_env!("LARISSA_BUILD_REMOTE"),
        }
    }

    /// Cargo's name for the profile, which the worker is built with too.
    pub(super) fn profile(&self) -> &'static str {
        if self.is_release { "release" } else { "dev" }
    }

    /// A name that only binaries with the same worker share.
    pub(super) fn worker_key(&self) -> String {
        format!("{}-{}-{}", self.profile(), self.version, self.fingerprint.unwrap_or("registry"))
    }
}
