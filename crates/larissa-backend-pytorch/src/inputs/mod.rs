//! From a batch's inputs to `forward`'s arguments.

mod places;
mod source;

use larissa_backend::BackendError;
use larissa_backend::config::{ModelConfig, Problem};
use larissa_backend::tensor::TensorMap;

pub(crate) use self::places::index_in;
use self::source::Source;
use crate::forward::{Argument, Forward};
use crate::value::Value;

#[derive(Debug)]
pub(crate) struct Inputs {
    /// Up to the last argument that the config feeds or that has no default. libtorch fills in the rest.
    arguments: Vec<(Argument, Source)>,
    /// Which input goes where, if only the order of the config says so and that could surprise.
    pub(crate) guessed: Option<String>,
}

impl Inputs {
    /// Checks that the config's inputs make a valid call.
    pub(crate) fn new(config: &ModelConfig, forward: &Forward) -> Result<Self, Problem> {
        let (mut inputs, by_order) = places::place(config, forward)?;
        let pairs: Vec<_> = inputs.iter().map(|input| format!("{:?} is {}", input.name, input.place)).collect();
        let guessed = (by_order && forward.arguments.len() > 1).then(|| pairs.join(", "));
        for (index, input) in inputs.iter().enumerate() {
            if let Some(earlier) = inputs[..index].iter().find(|earlier| earlier.place == input.place) {
                let message = format!("inputs {:?} and {:?} are both {}", earlier.name, input.name, input.place);
                return Err(Problem::new(format!("{}.name", input.field), message));
            }
        }

        let mut arguments = Vec::new();
        for argument in &forward.arguments {
            let source = Source::take(&argument.kind, &argument.name, argument.default.is_none(), &mut inputs)?;
            arguments.push((argument.clone(), source));
        }
        if let Some(input) = inputs.first() {
            let message = format!("input {:?} has no place in {forward}", input.name);
            return Err(Problem::new(format!("{}.name", input.field), message));
        }
        while arguments.pop_if(|(argument, source)| argument.default.is_some() && !source.is_listed()).is_some() {}
        match arguments.iter().find(|(argument, source)| !source.is_listed() && has_opaque_default(argument)) {
            Some((argument, _)) => Err(Problem::new("input", cannot_skip(argument))),
            None => Ok(Self { arguments, guessed }),
        }
    }

    pub(crate) fn arguments(&self, inputs: &TensorMap) -> Result<Vec<Value>, BackendError> {
        let sent = self.arguments.iter().map(|(argument, source)| Ok((argument, source, source.value(inputs)?)));
        let mut sent = sent.collect::<Result<Vec<_>, BackendError>>()?;
        while sent.pop_if(|(argument, _, value)| argument.default.is_some() && value.is_none()).is_some() {}
        let filled = |(argument, source, value): (&Argument, &Source, _)| match (value, &argument.default) {
            (Some(value), _) => Ok(value),
            (None, Some(_)) => {
                argument.default_value().ok_or_else(|| BackendError::invalid_input(cannot_skip(argument)))
            }
            (None, None) => source.when_absent(),
        };
        sent.into_iter().map(filled).collect()
    }
}

fn has_opaque_default(argument: &Argument) -> bool {
    argument.default.is_some() && argument.default_value().is_none()
}

fn cannot_skip(argument: &Argument) -> String {
    format!(
        "{} needs an input when a later argument has one, because its default is not a plain literal",
        argument.name
    )
}

#[cfg(test)]
mod tests {
    use larissa_backend::config::Input;
    use larissa_backend::tensor::{DataType, Tensor};

    use super::*;

    /// Every input is INT64, and one whose name ends in `?` is optional.
    fn bind(arguments: &str, names: &[&str]) -> Result<Inputs, Problem> {
        let mut config = ModelConfig::default();
        for name in names {
            config.input.push(Input::new(name.trim_end_matches('?'), DataType::Int64, [1]));
            config.input.last_mut().unwrap().optional = name.ends_with('?');
        }
        Inputs::new(&config, &Forward::declared(&format!("{arguments}) -> Tensor")))
    }

    fn number(value: i64) -> Tensor {
        Tensor::from_vec([1], vec![value]).unwrap()
    }

    /// Sends the inputs that are not optional. Each holds its position in the config.
    fn call(arguments: &str, names: &[&str]) -> Vec<Value> {
        let sent = names.iter().zip(0..).filter(|(name, _)| !name.ends_with('?'));
        bind(arguments, names).unwrap().arguments(&sent.map(|(&name, index)| (name, number(index))).collect()).unwrap()
    }

    #[test]
    fn names_then_indices_then_order_decide() {
        let (swapped, straight) = ([Value::Int(1), Value::Int(0)], [Value::Int(0), Value::Int(1)]);
        assert_eq!(call("a: int, b: int", &["b", "a"]), swapped);
        assert_eq!(call("a: int, b: int", &["x__1", "INPUT__0"]), swapped);
        assert_eq!(call("a__1: int, b__0: int", &["b__0", "a__1"]), swapped);
        for names in [["x__1", "y"], ["b", "y"], ["x__y__1", "z__0"], ["x__+1", "z__0"]] {
            assert_eq!(call("a: int, b: int", &names), straight);
            assert!(bind("a: int, b: int", &names).unwrap().guessed.is_some());
        }
    }

    #[test]
    fn containers_are_filled_member_by_member() {
        let arguments = "pair: Tuple[int, Tensor], rest: List[Tensor]";
        let pair = Value::Tuple(vec![Value::Int(3), Value::Tensor(number(2))]);
        let expected = [pair, Value::Tensors(vec![number(1), number(0)])];
        assert_eq!(call(arguments, &["rest[1]", "rest[0]", "pair[1]", "pair[0]"]), expected);
        assert_eq!(call(arguments, &["x__3", "x__2", "x__1", "x__0"]), expected);
        let dictionary = Value::Dict(vec![("k".into(), number(0))]);
        assert_eq!(call("d: Dict[str, Tensor]", &["k", "absent?"]), std::slice::from_ref(&dictionary));
        assert_eq!(call("n: int, d: Dict[str, Tensor]", &["d[k]", "n"]), [Value::Int(1), dictionary]);
    }

    #[test]
    fn what_is_left_out_takes_its_default() {
        let arguments = "a: Optional[Tensor], b: Optional[int]=5, c: int=6, d: List[int]=[7]";
        assert_eq!(call(arguments, &["c", "b?"]), [Value::None, Value::Int(5), Value::Int(0)]);
        assert_eq!(call(arguments, &["d?"]), [Value::None]);
    }

    #[test]
    fn a_config_that_cannot_call_the_model_is_refused() {
        for (arguments, names, expected) in [
            ("a: Tensor, b: Tensor", &["a"][..], "needs an input for b: Tensor"),
            ("a: Tensor", &["x__1"], "\"x__1\" is at position 1, but the model has forward(a: Tensor)"),
            ("a: Tensor, b: Tensor", &["x__0", "y__0"], "\"x__0\" and \"y__0\" are both a"),
            ("a: Tensor", &["a?"], "a has no default"),
            ("a: List[str]", &["a"], "is TYPE_INT64, but a has type List[str]"),
            ("a: List[Tensor]", &["a[0]", "a[2]"], "\"a[2]\" has no place"),
            ("a: Tuple[Tensor, Tensor]", &["a"], "an input for each member"),
            ("a: Dict[int, Tensor]", &["a"], "which no input can fill"),
            ("a: List[int]=[1], b: int=2", &["b"], "a needs an input when a later argument has one"),
        ] {
            let problem = bind(arguments, names).unwrap_err().to_string();
            assert!(problem.contains(expected), "{problem}");
        }
    }
}
