use std::error::Error;
use std::sync::LazyLock;

use larissa_protocol::grpc::{FILE_DESCRIPTOR_SET, pb};
use prost_reflect::{DescriptorPool, DynamicMessage, MessageDescriptor, SerializeOptions};

static DESCRIPTOR: LazyLock<Option<MessageDescriptor>> =
    LazyLock::new(|| DescriptorPool::decode(FILE_DESCRIPTOR_SET).ok()?.get_message_by_name("inference.ModelConfig"));

/// The JSON that the HTTP endpoint gives.
pub(super) fn to_json(config: &pb::ModelConfig) -> Result<serde_json::Value, Box<dyn Error>> {
    let mut message = DynamicMessage::new(DESCRIPTOR.clone().ok_or("ModelConfig has no descriptor")?);
    message.transcode_from(config)?;
    let options =
        SerializeOptions::new().use_proto_field_name(true).stringify_64_bit_integers(false).skip_default_fields(false);
    Ok(message.serialize_with_options(serde_json::value::Serializer, &options)?)
}
