/// Something wrong with one field. [`ConfigFile::explain`](crate::ConfigFile::explain) shows it in place.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    field: String,
    message: String,
    help: Option<String>,
}

impl Problem {
    /// `field` is a path such as `input[1].dims` or `parameters["name"]`. `message` should make sense without it.
    pub fn new(field: impl Into<String>, message: impl Into<String>) -> Self {
        Self { field: field.into(), message: message.into(), help: None }
    }

    /// Adds the likely fix.
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The likely fix.
    pub fn help(&self) -> Option<&str> {
        self.help.as_deref()
    }

    /// The path of the field at fault.
    pub fn field(&self) -> &str {
        &self.field
    }
}
