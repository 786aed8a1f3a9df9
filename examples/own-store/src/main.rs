//! Serves a model from a store of its own, and picks up a change to it.

mod constant;
mod table;

use std::error::Error;
use std::time::Duration;

use larissa_engine::{ControlMode, Engine, Lifecycle, Repository, Request};

/// Returns the answers before and after the change.
fn run() -> Result<[i32; 2], Box<dyn Error>> {
    let table = table::Table::default();
    table.put("answer/config.pbtxt", "backend: 'constant' output { name: 'y' data_type: TYPE_INT32 dims: 1 }");
    table.put("answer/1/number.txt", "41");

    let engine = Engine::builder().backend(constant::ConstantBackend).build();
    let lifecycle = Lifecycle::builder(engine.clone(), Repository::new().store(table.clone()))
        .mode(ControlMode::Poll)
        .poll_interval(Duration::from_millis(20))
        .build();
    lifecycle.start()?;
    let ask = |version| -> Result<i32, Box<dyn Error>> {
        let response = engine.model("answer", Some(version))?.infer_blocking(Request::new())?;
        Ok(response.outputs.require("y")?.as_slice()?[0])
    };
    let before = ask("1")?;

    table.put("answer/2/number.txt", "42");
    for _ in 0..6000 {
        if engine.model("answer", Some("2")).is_ok() {
            break;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    let after = ask("2")?;
    // Waits for the instances, which hold the copies of the files.
    engine.shut_down();
    Ok([before, after])
}

fn main() -> Result<(), Box<dyn Error>> {
    let [before, after] = run()?;
    println!("version 1 answers {before}, and version 2 answers {after}");
    Ok(())
}

#[test]
fn a_new_version_in_the_store_takes_over() {
    assert_eq!(run().unwrap(), [41, 42]);
}
