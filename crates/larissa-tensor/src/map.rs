use std::collections::HashMap;
use std::fmt;
use std::iter::FusedIterator;
use std::ops::Index;
use std::sync::Arc;

use crate::{Tensor, TensorError};

/// A linear search is the fastest kind for the handful of tensors that most models have.
const MOST_SEARCHED: usize = 16;

/// Tensors by name, in the order they were added. Equal maps have the same order.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct TensorMap {
    entries: Vec<(Arc<str>, Tensor)>,
    /// The places of those past the first few.
    #[expect(clippy::box_collection, reason = "nearly every map has none, and is moved about")]
    later: Option<Box<HashMap<Arc<str>, usize>>>,
}

impl fmt::Debug for TensorMap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

impl TensorMap {
    /// An empty map.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a tensor, or replaces the one of that name.
    pub fn insert(&mut self, name: impl Into<Arc<str>>, tensor: Tensor) {
        let name = name.into();
        if let Some(place) = self.place(&name) {
            return self.entries[place].1 = tensor;
        }
        if self.entries.len() >= MOST_SEARCHED {
            self.later.get_or_insert_default().insert(Arc::clone(&name), self.entries.len());
        }
        self.entries.push((name, tensor));
    }

    /// The tensor of that name, if there is one.
    pub fn get(&self, name: &str) -> Option<&Tensor> {
        Some(&self.entries[self.place(name)?].1)
    }

    fn place(&self, name: &str) -> Option<usize> {
        let early = self.entries.iter().take(MOST_SEARCHED).position(|(present, _)| **present == *name);
        early.or_else(|| self.later.as_ref()?.get(name).copied())
    }

    /// The tensor of that name, or an error that lists the names there are.
    pub fn require(&self, name: &str) -> Result<&Tensor, TensorError> {
        self.get(name).ok_or_else(|| TensorError::Missing {
            name: name.to_owned(),
            present: self.iter().map(|(present, _)| present.to_owned()).collect(),
        })
    }

    /// Names and tensors, in order.
    pub fn iter(&self) -> Tensors<'_> {
        Tensors(self.entries.iter())
    }

    /// The number of tensors.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether there are no tensors.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }
}

impl<Name: Into<Arc<str>>> FromIterator<(Name, Tensor)> for TensorMap {
    fn from_iter<I: IntoIterator<Item = (Name, Tensor)>>(entries: I) -> Self {
        let mut map = Self::new();
        map.extend(entries);
        map
    }
}

impl<Name: Into<Arc<str>>> Extend<(Name, Tensor)> for TensorMap {
    fn extend<I: IntoIterator<Item = (Name, Tensor)>>(&mut self, entries: I) {
        entries.into_iter().for_each(|(name, tensor)| self.insert(name, tensor));
    }
}

/// Panics if there is no tensor of that name, where [`TensorMap::require`] returns an error.
impl Index<&str> for TensorMap {
    type Output = Tensor;

    #[track_caller]
    fn index(&self, name: &str) -> &Tensor {
        match self.require(name) {
            Ok(tensor) => tensor,
            Err(error) => panic!("{error}"),
        }
    }
}

impl<Name: Into<Arc<str>>, const N: usize> From<[(Name, Tensor); N]> for TensorMap {
    fn from(entries: [(Name, Tensor); N]) -> Self {
        entries.into_iter().collect()
    }
}

impl IntoIterator for TensorMap {
    type Item = (Arc<str>, Tensor);
    type IntoIter = std::vec::IntoIter<Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.entries.into_iter()
    }
}

impl<'a> IntoIterator for &'a TensorMap {
    type Item = (&'a str, &'a Tensor);
    type IntoIter = Tensors<'a>;

    fn into_iter(self) -> Tensors<'a> {
        self.iter()
    }
}

/// The names and tensors of a [`TensorMap`], in order.
#[derive(Clone, Debug)]
pub struct Tensors<'a>(std::slice::Iter<'a, (Arc<str>, Tensor)>);

impl<'a> Iterator for Tensors<'a> {
    type Item = (&'a str, &'a Tensor);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.0.next().map(|(name, tensor)| (&**name, tensor))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl ExactSizeIterator for Tensors<'_> {}

impl FusedIterator for Tensors<'_> {}
