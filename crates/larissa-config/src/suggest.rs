/// The candidate that `wrong` is most likely a slip for, if any is near enough to suggest.
///
/// It is for the [help](crate::Problem::with_help) of an error. How nearness is judged may change between releases.
pub fn closest<'a>(wrong: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const NEAR_ENOUGH: f64 = 0.6;
    let simplify = |name: &str| name.chars().take(80).filter(|&c| c != '_').collect::<String>().to_lowercase();
    let wrong = simplify(wrong);
    let likeness = |candidate: &str| {
        let candidate = simplify(candidate);
        let contained = wrong.len() > 2 && candidate.contains(&wrong);
        strsim::normalized_damerau_levenshtein(&wrong, &candidate) + if contained { NEAR_ENOUGH } else { 0.0 }
    };
    let scored = candidates.into_iter().map(|candidate| (likeness(candidate), candidate));
    scored.filter(|(score, _)| *score >= NEAR_ENOUGH).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}

pub(crate) fn did_you_mean(wrong: &str, candidates: &[&str]) -> String {
    match closest(wrong, candidates.iter().copied()) {
        Some(name) => format!("did you mean `{name}`?"),
        None if candidates.is_empty() => "it takes no fields".to_owned(),
        None => format!("expected one of {}", candidates.join(", ")),
    }
}
