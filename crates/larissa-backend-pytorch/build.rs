//! Compiles the shim against the headers that tch is built with.

fn main() {
    println!("cargo::rerun-if-changed=src/libtorch/shim.cpp");
    #[cfg(feature = "libtorch")]
    compile_shim();
}

#[cfg(feature = "libtorch")]
fn compile_shim() {
    let setting = |name| {
        println!("cargo::rerun-if-env-changed={name}");
        std::env::var(name).ok()
    };
    // torch-sys says where it found lib/, and include/ lies beside that.
    let beside_lib = std::env::var("DEP_TCH_LIBTORCH_LIB").ok().map(|lib| format!("{lib}/.."));
    let Some(root) = setting("LIBTORCH_INCLUDE").or(beside_lib) else {
        return println!("cargo::error=set LIBTORCH to a folder that holds libtorch's lib/ and include/");
    };
    cc::Build::new()
        .cpp(true)
        .std("c++20")
        .flag(format!("-isystem{root}/include"))
        .define("_GLIBCXX_USE_CXX11_ABI", setting("LIBTORCH_CXX11_ABI").as_deref().unwrap_or("1"))
        .file("src/libtorch/shim.cpp")
        .compile("larissa_torch_shim");
}
