use larissa_config::VersionPolicy;

/// The version that a name stands for: decimal digits with no sign and no leading zero.
pub fn parse_version(name: &str) -> Option<u64> {
    let plain = name == "0" || !name.starts_with(['0', '+']);
    name.parse().ok().filter(|_| plain)
}

/// Which of the `available` versions a policy selects, ascending. With no policy, that is the newest.
pub(crate) fn wanted_versions(policy: Option<&VersionPolicy>, available: &[u64]) -> Vec<u64> {
    let mut versions = available.to_vec();
    versions.sort_unstable();
    match policy {
        Some(VersionPolicy { all: Some(_), .. }) => {}
        Some(VersionPolicy { specific: Some(list), .. }) => {
            versions.retain(|&version| i64::try_from(version).is_ok_and(|version| list.versions.contains(&version)));
        }
        _ => {
            let newest = policy.and_then(|policy| policy.latest.as_ref()).map_or(1, |latest| latest.num_versions);
            versions.drain(..versions.len().saturating_sub(newest as usize));
        }
    }
    versions
}
