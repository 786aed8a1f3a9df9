//! Compiles the `.proto` files with protox, so that nobody needs `protoc`.

#[cfg(feature = "grpc")]
fn main() -> Result<(), Box<dyn std::error::Error>> {
    use std::path::Path;

    println!("cargo::rerun-if-changed=proto");
    let mut compiler = protox::Compiler::new(["proto"])?;
    compiler.include_imports(true).include_source_info(true).open_file("grpc_service.proto")?;
    let mut config = prost_build::Config::new();
    config.bytes(["."]).btree_map(["."]).type_attribute(".", "#[non_exhaustive]");
    config.compile_fds(compiler.file_descriptor_set())?;
    let descriptors = compiler.include_source_info(false).encode_file_descriptor_set();
    Ok(std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("descriptors.bin"), descriptors)?)
}

#[cfg(not(feature = "grpc"))]
fn main() {
    println!("cargo::rerun-if-changed=build.rs");
}
