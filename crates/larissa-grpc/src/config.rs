use std::error::Error;
use std::sync::LazyLock;

use larissa_config::ModelConfig;
use larissa_protocol::grpc::{FILE_DESCRIPTOR_SET, pb};
use prost_reflect::{DescriptorPool, DynamicMessage, MessageDescriptor};

static DESCRIPTOR: LazyLock<Option<MessageDescriptor>> =
    LazyLock::new(|| DescriptorPool::decode(FILE_DESCRIPTOR_SET).ok()?.get_message_by_name("inference.ModelConfig"));

/// Goes through proto3 JSON, which both sides already speak, so that no field has to be copied by hand.
pub(crate) fn to_protobuf(config: &ModelConfig) -> Result<pb::ModelConfig, Box<dyn Error>> {
    let descriptor = DESCRIPTOR.clone().ok_or("ModelConfig has no descriptor")?;
    Ok(DynamicMessage::deserialize(descriptor, serde_json::to_value(config)?)?.transcode_to()?)
}

#[cfg(test)]
mod tests {
    use prost_reflect::{FieldDescriptor, Kind, MapKey, Value};

    use super::*;

    /// A message with every field set. Of a `oneof`, it has the `choice`th field or else the last.
    fn filled(descriptor: MessageDescriptor, choice: usize) -> DynamicMessage {
        let mut message = DynamicMessage::new(descriptor.clone());
        for field in descriptor.fields() {
            let rank = field.containing_oneof().and_then(|oneof| oneof.fields().position(|other| other == field));
            if rank.is_none_or(|rank| rank <= choice) {
                message.set_field(&field, value_for(&field, choice));
            }
        }
        message
    }

    fn value_for(field: &FieldDescriptor, choice: usize) -> Value {
        let value = match field.kind() {
            Kind::Message(entry) if field.is_map() => {
                let key: MapKey = value_for(&entry.map_entry_key_field(), choice).into_map_key().unwrap();
                return Value::Map([(key, value_for(&entry.map_entry_value_field(), choice))].into());
            }
            Kind::Message(inner) => Value::Message(filled(inner, choice)),
            Kind::Enum(values) => Value::EnumNumber((choice % values.values().len()) as i32),
            Kind::Bool => Value::Bool(true),
            Kind::String => Value::String(field.name().to_owned()),
            Kind::Int32 => Value::I32(i32::MIN),
            Kind::Uint32 => Value::U32(u32::MAX),
            Kind::Int64 => Value::I64(i64::MIN),
            Kind::Uint64 => Value::U64(u64::MAX),
            Kind::Float => Value::F32(0.1),
            Kind::Double => Value::F64(0.1),
            other => panic!("{other:?} is new to the schema"),
        };
        if field.is_list() { Value::List(vec![value]) } else { value }
    }

    #[test]
    fn every_field_and_enum_value_of_the_proto_survives_the_typed_config() {
        for choice in 0..15 {
            let message = filled(DESCRIPTOR.clone().unwrap(), choice);
            let typed: ModelConfig = serde_json::from_value(serde_json::to_value(&message).unwrap()).unwrap();
            let reparsed: ModelConfig = typed.to_string().parse().unwrap();
            assert_eq!(to_protobuf(&reparsed).unwrap(), message.transcode_to().unwrap());
        }
    }
}
