/// A model, and perhaps one of its versions. A name converts into it, and so does a pair of name and version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ModelRef<'a> {
    pub(crate) name: &'a str,
    pub(crate) version: &'a str,
}

impl<'a> ModelRef<'a> {
    /// Leaves the choice of version to the server.
    pub fn new(name: &'a str) -> Self {
        Self { name, version: "" }
    }

    /// Picks a version. An empty one leaves the choice to the server.
    #[must_use]
    pub fn version(self, version: &'a str) -> Self {
        Self { version, ..self }
    }
}

impl<'a> From<&'a str> for ModelRef<'a> {
    fn from(name: &'a str) -> Self {
        Self::new(name)
    }
}

impl<'a> From<&'a String> for ModelRef<'a> {
    fn from(name: &'a String) -> Self {
        Self::new(name)
    }
}

impl<'a> From<(&'a str, &'a str)> for ModelRef<'a> {
    fn from((name, version): (&'a str, &'a str)) -> Self {
        Self { name, version }
    }
}
