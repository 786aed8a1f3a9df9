use crate::DataType;
use crate::reflect::{choice, message};

message! {
    /// A tensor that callers send.
    Input {
        /// Its name in requests and in the model.
        name: String,
        /// The element type.
        data_type: Option<DataType>,
        /// The layout of an image, as a hint to clients.
        format: ImageFormat,
        /// The shape, without the batch dimension. -1 means any size.
        dims: Vec<i64>,
        /// The shape that the model sees, where it differs.
        reshape: Option<Reshape>,
        /// Whether it holds a shape, in TensorRT's sense.
        is_shape_tensor: bool,
        /// Whether requests of different shapes may share a batch, flattened and joined end to end.
        allow_ragged_batch: bool,
        /// Whether callers may leave it out.
        optional: bool,
        /// Whether it is in one of TensorRT's vectorised layouts.
        is_non_linear_format_io: bool,
    }

    /// A tensor that callers get.
    Output {
        /// Its name in responses and in the model.
        name: String,
        /// The element type.
        data_type: Option<DataType>,
        /// The shape, without the batch dimension. -1 means any size.
        dims: Vec<i64>,
        /// The shape that the model gives, where it differs.
        reshape: Option<Reshape>,
        /// A file in the model's folder with the name of one class on each line.
        label_filename: String,
        /// Whether it holds a shape, in TensorRT's sense.
        is_shape_tensor: bool,
        /// Whether it is in one of TensorRT's vectorised layouts.
        is_non_linear_format_io: bool,
    }

    /// A tensor's shape inside the model.
    Reshape {
        /// Without the batch dimension. Each -1 takes the size of the matching -1 in `dims`.
        shape: Vec<i64>,
    }

    /// An input that the server makes to describe a batch.
    BatchInput {
        /// What it holds.
        kind: BatchInputKind,
        /// The model's inputs that receive it.
        target_name: Vec<String>,
        /// The element type.
        data_type: Option<DataType>,
        /// The input that it describes.
        source_input: Vec<String>,
    }

    /// An output that is shared out by some rule other than rows.
    BatchOutput {
        /// The outputs it applies to.
        target_name: Vec<String>,
        /// The rule.
        kind: BatchOutputKind,
        /// The input that the rule reads.
        source_input: Vec<String>,
    }
}

choice! {
    /// The layout of an image.
    ImageFormat {
        None = "FORMAT_NONE",
        Nhwc = "FORMAT_NHWC",
        Nchw = "FORMAT_NCHW",
    }

    /// What a [`BatchInput`] holds.
    BatchInputKind {
        /// Each request's element count.
        ElementCount = "BATCH_ELEMENT_COUNT",
        /// Where each request's elements end.
        AccumulatedElementCount = "BATCH_ACCUMULATED_ELEMENT_COUNT",
        /// A zero, then where each request's elements end.
        AccumulatedElementCountWithZero = "BATCH_ACCUMULATED_ELEMENT_COUNT_WITH_ZERO",
        /// Nothing, but it is as long as the largest request.
        MaxElementCountAsShape = "BATCH_MAX_ELEMENT_COUNT_AS_SHAPE",
        /// The shape of each row, as a matrix.
        ItemShape = "BATCH_ITEM_SHAPE",
        /// The shape of each row, end to end.
        ItemShapeFlatten = "BATCH_ITEM_SHAPE_FLATTEN",
    }

    /// How a [`BatchOutput`] is shared out.
    BatchOutputKind {
        /// Each request's piece takes its variable dimensions from that request's input.
        ScatterWithInputShape = "BATCH_SCATTER_WITH_INPUT_SHAPE",
    }
}

macro_rules! shaped {
    ($($type:ty),*) => {$(
        impl $type {
            /// A tensor with nothing set but these.
            pub fn new(name: impl Into<String>, data_type: DataType, dims: impl Into<Vec<i64>>) -> Self {
                Self { name: name.into(), data_type: Some(data_type), dims: dims.into(), ..Self::default() }
            }

            /// The shape inside the model, without the batch dimension: `reshape` if it is set, else `dims`.
            pub fn model_dims(&self) -> &[i64] {
                self.reshape.as_ref().map_or(&self.dims, |reshape| &reshape.shape)
            }
        }
    )*};
}

shaped!(Input, Output);
