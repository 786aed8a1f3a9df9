//! A config to start from, for a model whose file gives the names of its inputs but not their types.

use larissa_backend::config::data_type_name;
use larissa_backend::tensor::DataType;

use crate::forward::{Forward, Type};

pub(super) fn starter(forward: &Forward) -> String {
    let mut lines = vec!["backend: \"pytorch\"".to_owned()];
    if forward.lone_dictionary().is_some() {
        describe("KEY", &Type::Tensor, false, &mut lines);
    } else {
        for argument in &forward.arguments {
            describe(&argument.name, &argument.kind, argument.default.is_some(), &mut lines);
        }
    }
    lines.join("\n")
}

fn describe(name: &str, kind: &Type, optional: bool, lines: &mut Vec<String>) {
    let (datatype, size) = match kind {
        Type::Tensor => (DataType::Fp32, -1),
        Type::Scalar(scalar) => (scalar.datatypes()[0], 1),
        Type::ScalarList(scalar) => (scalar.datatypes()[0], -1),
        Type::TensorList => return describe(&format!("{name}[0]"), &Type::Tensor, optional, lines),
        Type::TensorDict => return describe(&format!("{name}[KEY]"), &Type::Tensor, optional, lines),
        Type::Optional(inner) => return describe(name, inner, true, lines),
        Type::Tuple(members) => {
            let member = |(index, member)| describe(&format!("{name}[{index}]"), member, optional, lines);
            return members.iter().enumerate().for_each(member);
        }
        Type::Other(_) => return,
    };
    let (datatype, optional) = (data_type_name(datatype), if optional { " optional: true" } else { "" });
    lines.push(format!("input {{ name: {name:?} data_type: {datatype} dims: [{size}]{optional} }}"));
}

#[cfg(test)]
mod tests {
    use larissa_backend::config::ModelConfig;

    use super::*;
    use crate::inputs::Inputs;

    #[test]
    fn it_is_a_config_that_fits_the_model() {
        let arguments = "x: Tuple[Tensor, List[str]], d: Dict[str, Tensor], m: Optional[List[Tensor]], k: int=3";
        let forward = Forward::declared(&format!("{arguments}) -> Tensor"));
        let config: ModelConfig = starter(&forward).parse().unwrap();
        let inputs: Vec<_> = config.input.iter().map(|input| (input.name.as_str(), input.optional)).collect();
        assert_eq!(inputs, [("x[0]", false), ("x[1]", false), ("d[KEY]", false), ("m[0]", true), ("k", true)]);
        assert!(Inputs::new(&config, &forward).is_ok());
    }
}
