use std::sync::Arc;

use crate::{Tensor, TensorError};

/// Tensors by name, in the order they were added.
///
/// Look-up is a linear search, which is the fastest kind for the handful of tensors that a model has.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TensorMap {
    entries: Vec<(Arc<str>, Tensor)>,
}

impl TensorMap {
    /// An empty map.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a tensor, or replaces the one of that name.
    pub fn insert(&mut self, name: impl Into<Arc<str>>, tensor: Tensor) {
        let name = name.into();
        match self.entries.iter_mut().find(|(present, _)| *present == name) {
            Some((_, slot)) => *slot = tensor,
            None => self.entries.push((name, tensor)),
        }
    }

    /// The tensor of that name, if there is one.
    pub fn get(&self, name: &str) -> Option<&Tensor> {
        self.iter().find(|(present, _)| *present == name).map(|(_, tensor)| tensor)
    }

    /// The tensor of that name, or an error that lists the names there are.
    pub fn require(&self, name: &str) -> Result<&Tensor, TensorError> {
        self.get(name).ok_or_else(|| TensorError::Missing {
            name: name.to_owned(),
            present: self.iter().map(|(present, _)| present.to_owned()).collect(),
        })
    }

    /// Names and tensors, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Tensor)> + Clone {
        self.entries.iter().map(|(name, tensor)| (&**name, tensor))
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
        entries.into_iter().for_each(|(name, tensor)| map.insert(name, tensor));
        map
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
