//! Compiles the `.proto` files with protox, so that nobody needs `protoc`.

/// The messages that other crates may write as struct literals, and that can therefore gain no field.
#[cfg(feature = "grpc")]
const EXHAUSTIVE: &[&str] = &[
    "LogSettingsRequest",
    "LogSettingsResponse",
    "ModelConfigRequest",
    "ModelConfigResponse",
    "ModelInferRequest",
    "ModelInferResponse",
    "ModelMetadataRequest",
    "ModelReadyRequest",
    "ModelReadyResponse",
    "ModelStatisticsRequest",
    "ModelStreamInferResponse",
    "RepositoryModelLoadRequest",
    "RepositoryModelLoadResponse",
    "RepositoryModelUnloadRequest",
    "RepositoryModelUnloadResponse",
    "ServerLiveRequest",
    "ServerLiveResponse",
    "ServerMetadataRequest",
    "ServerReadyRequest",
    "ServerReadyResponse",
    "TraceSettingResponse",
];

#[cfg(feature = "grpc")]
fn main() -> Result<(), Box<dyn std::error::Error>> {
    use std::path::Path;

    println!("cargo::rerun-if-changed=proto");
    let mut compiler = protox::Compiler::new(["proto"])?;
    compiler.include_imports(true).include_source_info(true).open_file("grpc_service.proto")?;
    let (mut config, files) = (prost_build::Config::new(), compiler.file_descriptor_set());
    for file in &files.file {
        let names = file.message_type.iter().map(|it| it.name()).chain(file.enum_type.iter().map(|it| it.name()));
        for name in names.filter(|name| !EXHAUSTIVE.contains(name)) {
            config.type_attribute(format!(".inference.{name}"), "#[non_exhaustive]");
        }
    }
    config.bytes(["."]).btree_map(["."]).compile_fds(files)?;
    let descriptors = compiler.include_source_info(false).encode_file_descriptor_set();
    Ok(std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("descriptors.bin"), descriptors)?)
}

#[cfg(not(feature = "grpc"))]
fn main() {
    println!("cargo::rerun-if-changed=build.rs");
}
