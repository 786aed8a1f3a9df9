use std::fmt::Debug;

use half::{bf16, f16};

use crate::DataType;

/// A Rust type that is the element of one fixed-size [`DataType`]. Sealed.
pub trait Element: sealed::Plain + Copy + Debug + Default + PartialOrd + Send + Sync + 'static {
    /// The data type whose elements are `Self`.
    const DATATYPE: DataType;
}

mod sealed {
    pub trait Plain: bytemuck::NoUninit + bytemuck::CheckedBitPattern {}
}

macro_rules! elements {
    ($($rust:ty => $datatype:ident),*) => {$(
        impl sealed::Plain for $rust {}

        impl Element for $rust {
            const DATATYPE: DataType = DataType::$datatype;
        }
    )*};
}

elements!(
    bool => Bool, u8 => Uint8, u16 => Uint16, u32 => Uint32, u64 => Uint64, i8 => Int8, i16 => Int16, i32 => Int32,
    i64 => Int64, f16 => Fp16, bf16 => Bf16, f32 => Fp32, f64 => Fp64
);

/// Runs generic code for a [`DataType`] known only at run time.
///
/// The first arm sees the [`Element`] type under the name you give it. The second is for `BYTES`, and for any
/// type that a later release adds, so that the first never has to compile for a type that it has not met.
///
/// ```
/// use larissa_tensor::{DataType, match_element};
///
/// let name = |datatype| match_element!(datatype, T => std::any::type_name::<T>(), _ => "bytes");
/// assert_eq!(name(DataType::Int16), "i16");
/// assert_eq!(name(DataType::Bytes), "bytes");
/// ```
#[macro_export]
macro_rules! match_element {
    ($datatype:expr, $element:ident => $fixed:expr, _ => $other:expr $(,)?) => {
        $crate::match_element!(
            @arms $datatype, $element, $fixed, $other,
            Bool bool, Uint8 u8, Uint16 u16, Uint32 u32, Uint64 u64, Int8 i8, Int16 i16, Int32 i32, Int64 i64,
            Fp16 $crate::f16, Bf16 $crate::bf16, Fp32 f32, Fp64 f64
        )
    };
    (@arms $datatype:expr, $element:ident, $fixed:expr, $other:expr, $($variant:ident $rust:ty),*) => {
        match $datatype {
            $($crate::DataType::$variant => {
                type $element = $rust;
                $fixed
            })*
            _ => $other,
        }
    };
}
