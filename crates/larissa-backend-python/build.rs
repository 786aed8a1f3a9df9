//! Lists the files of the packages that a worker imports, so that they can be embedded.

use std::fmt::Write;
use std::path::Path;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    for package in ["triton_python_backend_utils", "ts", "larissa_formats"] {
        println!("cargo::rerun-if-changed=python/{package}");
        let mut list = String::from("&[\n");
        for entry in walkdir::WalkDir::new(Path::new("python").join(package)).sort_by_file_name() {
            let path = entry?.into_path();
            if path.extension().is_some_and(|extension| extension == "py") {
                let (name, path) = (path.strip_prefix("python")?, path.display());
                writeln!(list, r#"({name:?}, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/{path}"))),"#)?;
            }
        }
        std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join(package).with_extension("rs"), list + "]")?;
    }
    Ok(())
}
