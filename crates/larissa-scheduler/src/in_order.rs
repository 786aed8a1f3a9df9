use std::collections::BTreeMap;

/// Releases results in the order their turns were taken, whatever order they finish in.
///
/// ```
/// let mut line = larissa_scheduler::InOrder::new();
/// let (first, second) = (line.take_turn(), line.take_turn());
/// assert_eq!(line.finish(second, "b"), [""; 0]);
/// assert_eq!(line.finish(first, "a"), ["a", "b"]);
/// ```
#[derive(Debug)]
pub struct InOrder<T> {
    turns_taken: u64,
    next_to_release: u64,
    finished: BTreeMap<u64, T>,
}

/// A place in the line of one [`InOrder`].
#[derive(Debug)]
#[must_use = "later results never leave unless this turn is finished"]
pub struct Turn(u64);

impl<T> InOrder<T> {
    /// An empty line.
    pub fn new() -> Self {
        Self { turns_taken: 0, next_to_release: 0, finished: BTreeMap::new() }
    }

    /// The next place in line. Every turn must be finished, or those after it never leave.
    pub fn take_turn(&mut self) -> Turn {
        self.turns_taken += 1;
        Turn(self.turns_taken - 1)
    }

    /// Records a result, and returns all those that no longer wait for an earlier one.
    pub fn finish(&mut self, turn: Turn, result: T) -> Vec<T> {
        self.finished.insert(turn.0, result);
        std::iter::from_fn(|| self.finished.remove(&self.next_to_release).inspect(|_| self.next_to_release += 1))
            .collect()
    }
}

impl<T> Default for InOrder<T> {
    fn default() -> Self {
        Self::new()
    }
}
