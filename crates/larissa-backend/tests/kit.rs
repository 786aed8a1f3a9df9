//! The kit passes a sound backend, and catches each kind of unsound one.

use larissa_backend::tensor::{Tensor, TensorMap};
use larissa_backend::{Backend, BackendError, Batch, Instance, InstanceContext, LoadContext, Model, kit};

const CONFIG: &str = "max_batch_size: 4
input { name: 'x' data_type: TYPE_FP32 dims: -1 }
output { name: 'y' data_type: TYPE_FP32 dims: -1 }";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Flaw {
    None,
    WrongType,
    MixesRows,
    PanicsOnEmpty,
    PanicsOnWrongType,
    BrokenByErrors,
    InstancesDiffer,
    IgnoresItsFiles,
    TakesOnlySevens,
}

#[derive(Clone)]
struct Flawed {
    flaw: Flaw,
    offset: f32,
}

impl Backend for Flawed {
    fn name(&self) -> &str {
        "flawed"
    }

    fn default_file(&self) -> Option<&str> {
        (self.flaw == Flaw::IgnoresItsFiles).then_some("weights")
    }

    fn load(&self, _: &LoadContext) -> Result<Box<dyn Model>, BackendError> {
        Ok(Box::new(self.clone()))
    }
}

impl Model for Flawed {
    fn instance(&self, context: &InstanceContext) -> Result<Box<dyn Instance>, BackendError> {
        let offset = if self.flaw == Flaw::InstancesDiffer { context.index() as f32 } else { 0.0 };
        Ok(Box::new(Self { offset, ..*self }))
    }
}

impl Instance for Flawed {
    fn run(&mut self, batch: &Batch) -> Result<TensorMap, BackendError> {
        let x = batch.input("x").inspect_err(|_| self.offset += f32::from(self.flaw == Flaw::BrokenByErrors))?;
        assert!(self.flaw != Flaw::PanicsOnWrongType || x.as_slice::<f32>().is_ok());
        assert!(self.flaw != Flaw::PanicsOnEmpty || !x.is_empty());
        let mut y: Vec<f32> = x.as_slice::<f32>()?.iter().map(|value| value + self.offset).collect();
        match self.flaw {
            Flaw::WrongType => return Ok([("y", Tensor::from_vec(x.shape(), vec![0u8; y.len()])?)].into()),
            Flaw::TakesOnlySevens if y.iter().any(|&value| value != 7.0) => {
                return Err(BackendError::invalid_input("no"));
            }
            Flaw::MixesRows => y.reverse(),
            _ => {}
        }
        Ok([("y", Tensor::from_vec(x.shape(), y)?)].into())
    }
}

#[test]
fn each_flaw_is_caught_by_its_own_check() {
    let expected = [
        (Flaw::None, None),
        (Flaw::WrongType, Some("outputs")),
        (Flaw::MixesRows, Some("batching")),
        (Flaw::PanicsOnEmpty, Some("empty tensors")),
        (Flaw::PanicsOnWrongType, Some("errors")),
        (Flaw::BrokenByErrors, Some("errors")),
        (Flaw::InstancesDiffer, Some("instances")),
        (Flaw::IgnoresItsFiles, Some("unload")),
    ];
    for (flaw, check) in expected {
        let violation = kit::check(&Flawed { flaw, offset: 0.0 }, CONFIG, ".").err();
        assert_eq!(violation.as_ref().map(|violation| violation.check), check, "{flaw:?}: {violation:?}");
    }
}

#[test]
fn an_input_that_cannot_be_made_up_is_given() {
    let (backend, seven) =
        (Flawed { flaw: Flaw::TakesOnlySevens, offset: 0.0 }, Tensor::from_vec([1, 1], vec![7f32]).unwrap());
    let kit = kit::Kit::new(CONFIG, ".");
    assert_eq!(kit.check(&backend).unwrap_err().check, "outputs");
    assert_eq!(kit.clone().input("x", seven.clone()).check(&backend), Ok(()));
    let misnamed = kit.input("z", seven).check(&backend).unwrap_err();
    assert_eq!(misnamed.detail, r#"the kit was given an input "z", but the model has ["x"]"#);
}

#[test]
fn a_pointer_to_a_backend_is_that_backend() {
    let backend: Box<dyn Backend> = Box::new(Flawed { flaw: Flaw::IgnoresItsFiles, offset: 0.0 });
    assert_eq!(kit::check(&std::sync::Arc::new(backend), CONFIG, ".").unwrap_err().check, "unload");
}
