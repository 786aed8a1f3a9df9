//! The declaration of a module's `forward`, read from the source code in its archive.

use std::fmt;

use larissa_backend::tensor::DataType;

use crate::value::Value;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Forward {
    /// Without `self`.
    pub(crate) arguments: Vec<Argument>,
    pub(crate) result: Type,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Argument {
    pub(crate) name: String,
    pub(crate) kind: Type,
    /// As the source spells it.
    pub(crate) default: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Type {
    Tensor,
    Scalar(Scalar),
    ScalarList(Scalar),
    TensorList,
    TensorDict,
    Tuple(Vec<Type>),
    Optional(Box<Type>),
    /// One that no input can fill, as the source spells it.
    Other(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Scalar {
    Bool,
    Int,
    Float,
    Str,
}

impl Forward {
    /// Finds the method in the source file that defines `class`. PyTorch generates that file, so its layout is fixed.
    pub(crate) fn find(source: &str, class: &str) -> Option<Self> {
        let heading = format!("class {class}(");
        let members = source.lines().skip_while(|line| !line.starts_with(&heading)).skip(1);
        let members = members.take_while(|line| !line.starts_with("class "));
        let mut declaration = String::new();
        for line in members.skip_while(|line| !line.starts_with("  def forward(")) {
            declaration.push_str(line.trim());
            if line.ends_with(':') {
                break;
            }
        }
        let (arguments, result) = declaration.strip_prefix("def forward(")?.strip_suffix(':')?.rsplit_once(") -> ")?;
        let arguments = items(arguments).into_iter().skip(1).map(Argument::parse).collect::<Option<_>>()?;
        Some(Self { arguments, result: Type::parse(result) })
    }

    /// Triton's rule: a lone dictionary takes every input, under the input's own name.
    pub(crate) fn lone_dictionary(&self) -> Option<&Argument> {
        match self.arguments.as_slice() {
            [only] if only.kind == Type::TensorDict => Some(only),
            _ => None,
        }
    }
}

impl Argument {
    fn parse(text: &str) -> Option<Self> {
        let (name, rest) = text.split_once(": ")?;
        let (kind, default) = rest.split_once('=').map_or((rest, None), |(kind, default)| (kind, Some(default)));
        Some(Self { name: name.to_owned(), kind: Type::parse(kind), default: default.map(str::to_owned) })
    }

    /// The default, if it is a plain literal.
    pub(crate) fn default_value(&self) -> Option<Value> {
        literal(self.default.as_deref()?, &self.kind)
    }
}

impl Type {
    fn parse(text: &str) -> Self {
        let inside = |generic: &str| text.strip_prefix(generic)?.strip_prefix('[')?.strip_suffix(']');
        match text {
            "Tensor" => Some(Self::Tensor),
            "List[Tensor]" => Some(Self::TensorList),
            "Dict[str, Tensor]" => Some(Self::TensorDict),
            _ => Scalar::parse(text).map(Self::Scalar),
        }
        .or_else(|| inside("List").and_then(Scalar::parse).map(Self::ScalarList))
        .or_else(|| inside("Optional").map(|inner| Self::Optional(Box::new(Self::parse(inner)))))
        .or_else(|| inside("Tuple").map(|inner| Self::Tuple(items(inner).into_iter().map(Self::parse).collect())))
        .unwrap_or_else(|| Self::Other(text.to_owned()))
    }

    /// The type inside any `Optional`.
    pub(crate) fn when_present(&self) -> &Self {
        if let Self::Optional(inner) = self { inner } else { self }
    }
}

impl Scalar {
    fn parse(text: &str) -> Option<Self> {
        [Self::Bool, Self::Int, Self::Float, Self::Str].into_iter().find(|scalar| scalar.to_string() == text)
    }

    /// The data types that convert to it without loss.
    pub(crate) fn datatypes(self) -> &'static [DataType] {
        match self {
            Self::Bool => &[DataType::Bool],
            Self::Int => &[DataType::Int64, DataType::Int32],
            Self::Float => &[DataType::Fp64, DataType::Fp32],
            Self::Str => &[DataType::Bytes],
        }
    }
}

fn literal(text: &str, kind: &Type) -> Option<Value> {
    let between = |open, close| text.strip_prefix(open)?.strip_suffix(close);
    match kind.when_present() {
        _ if text == "None" => Some(Value::None),
        Type::Scalar(Scalar::Bool) => text.to_lowercase().parse().ok().map(Value::Bool),
        Type::Scalar(Scalar::Int) => text.parse().ok().map(Value::Int),
        Type::Scalar(Scalar::Float) => text.parse().ok().map(Value::Float),
        Type::Scalar(Scalar::Str) => {
            between('"', '"').filter(|text| !text.contains('\\')).map(|s| Value::Str(s.into()))
        }
        Type::Tuple(kinds) => {
            let members = items(between('(', ')')?).into_iter().zip(kinds);
            members.map(|(text, kind)| literal(text, kind)).collect::<Option<_>>().map(Value::Tuple)
        }
        _ => None,
    }
}

/// Splits at the commas that are outside brackets and strings.
fn items(text: &str) -> Vec<&str> {
    let (mut depth, mut quoted, mut escaped) = (0_usize, false, false);
    let is_separator = |character| {
        match character {
            _ if escaped => escaped = false,
            '\\' => escaped = true,
            '"' => quoted = !quoted,
            _ if quoted => {}
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth = depth.saturating_sub(1),
            ',' => return depth == 0,
            _ => {}
        }
        false
    };
    text.split(is_separator).map(str::trim).filter(|item| !item.is_empty()).collect()
}

impl fmt::Display for Forward {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |Argument { name, kind, default }: &Argument| match default {
            Some(default) => format!("{name}: {kind} = {default}"),
            None => format!("{name}: {kind}"),
        };
        write!(f, "forward({}) -> {}", self.arguments.iter().map(show).collect::<Vec<_>>().join(", "), self.result)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tensor => f.write_str("Tensor"),
            Self::Scalar(scalar) => scalar.fmt(f),
            Self::ScalarList(scalar) => write!(f, "List[{scalar}]"),
            Self::TensorList => f.write_str("List[Tensor]"),
            Self::TensorDict => f.write_str("Dict[str, Tensor]"),
            Self::Tuple(kinds) => {
                write!(f, "Tuple[{}]", kinds.iter().map(Self::to_string).collect::<Vec<_>>().join(", "))
            }
            Self::Optional(inner) => write!(f, "Optional[{inner}]"),
            Self::Other(text) => f.write_str(text),
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Bool => "bool",
            Self::Int => "int",
            Self::Float => "float",
            Self::Str => "str",
        })
    }
}

#[cfg(test)]
impl Forward {
    /// Reads a declaration such as `x: Tensor) -> Tensor`.
    pub(crate) fn declared(rest: &str) -> Self {
        Self::find(&format!("class M(Module):\n  def forward(self: __torch__.M,\n    {rest}:\n"), "M").unwrap()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = r#"class Inner(Module):
  training : bool
  def encode(self: __torch__.Inner) -> int:
    return 1
class Outer(Module):
  __parameters__ = []
  def forward(self: __torch__.Outer,
    pair: Tuple[Tensor, List[str]],
    mask: Optional[Tensor]=None,
    scale: float=2.,
    word: str="a,\"b) -> c",
    size: Tuple[int, bool]=(-1, True),
    table: Dict[int, Tensor]={}) -> Dict[str, Tensor]:
    return {}
"#;

    #[test]
    fn arguments_keep_their_types_and_defaults() {
        let forward = Forward::find(SOURCE, "Outer").unwrap();
        assert_eq!(forward.arguments[0].kind, Type::Tuple(vec![Type::Tensor, Type::ScalarList(Scalar::Str)]));
        assert_eq!(forward.arguments[3].default.as_deref(), Some(r#""a,\"b) -> c""#));
        assert_eq!(forward.arguments[5].kind, Type::Other("Dict[int, Tensor]".into()));
        assert_eq!(forward.result, Type::TensorDict);
        let size = Value::Tuple(vec![Value::Int(-1), Value::Bool(true)]);
        let defaults: Vec<_> = forward.arguments.iter().map(Argument::default_value).collect();
        assert_eq!(defaults, [None, Some(Value::None), Some(Value::Float(2.0)), None, Some(size), None]);
    }

    #[test]
    fn another_class_does_not_lend_its_method() {
        assert_eq!(Forward::find(SOURCE, "Inner"), None);
        assert_eq!(Forward::find(SOURCE, "Out"), None);
    }
}
