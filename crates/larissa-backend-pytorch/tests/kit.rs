//! The backend in process, on the model that `small/trace.py` makes.

use larissa_backend::tensor::{DataType, Tensor};
use larissa_backend::{Backend, Batch, Device, InstanceContext, LoadContext, kit};
use larissa_backend_pytorch::PytorchBackend;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/small/1");
const CONFIG: &str = r#"
    max_batch_size: 4
    input { name: "ids" data_type: TYPE_INT64 dims: [-1] }
    input { name: "extras[offset]" data_type: TYPE_FP32 dims: [4] }
    output { name: "sum__0" data_type: TYPE_FP32 dims: [4] }
    output { name: "vectors__1" data_type: TYPE_FP32 dims: [4, -1] }
"#;

#[test]
fn it_passes_the_kit_with_a_whole_config_or_a_derived_one() {
    let unshared = format!("{CONFIG} parameters {{ key: 'ENABLE_WEIGHT_SHARING' value {{ string_value: 'false' }} }}");
    for config in [CONFIG, &unshared, "max_batch_size: 4", ""] {
        assert_eq!(kit::check(&PytorchBackend::new(), config, FOLDER), Ok(()), "{config}");
    }
}

#[test]
fn a_model_that_writes_to_its_input_leaves_the_callers_bytes_alone() {
    let context = LoadContext::new(CONFIG.parse().unwrap(), FOLDER);
    let model = PytorchBackend::new().load(&context).unwrap();
    let mut instance = model.instance(&InstanceContext::new(context.config().clone(), 0)).unwrap();
    let offset = Tensor::from_vec([1, 4], vec![0.0_f32; 4]).unwrap();
    let inputs = [("ids", Tensor::zeros(DataType::Int64, [1, 3]).unwrap()), ("extras[offset]", offset.clone())];
    let outputs = instance.run(&Batch::new(inputs, ["sum__0"])).unwrap();
    assert_ne!(outputs.require("sum__0").unwrap(), &offset);
    assert_eq!(offset.as_slice::<f32>().unwrap(), [0.0; 4]);
}

#[test]
fn a_gpu_that_is_not_there_is_an_error() {
    let absent = Device::Cuda(PytorchBackend::new().gpus().unwrap_or(0));
    let context = LoadContext::new(CONFIG.parse().unwrap(), FOLDER).with_device(absent);
    let error = PytorchBackend::new().load(&context).err().unwrap().to_string();
    assert!(error.contains("libtorch"), "{error}");
}
