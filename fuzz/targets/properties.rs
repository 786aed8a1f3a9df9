//! TorchServe's `config.properties`.

#![no_main]

use larissa_torchserve::{Properties, Settings};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let text = larissa_config::decode_text(data);
    if let Ok(properties) = Properties::parse("config.properties", &text) {
        // The store is listed, so the input does not choose it.
        let properties = properties.set("model_store", env!("CARGO_MANIFEST_DIR"), "the target");
        if let Ok(settings) = Settings::new(properties) {
            settings.hides_variable("PATH");
        }
    }

    // Any text survives as a value, when it is escaped.
    let escape = |unit: u16| match char::from_u32(unit.into()).filter(char::is_ascii_alphanumeric) {
        Some(plain) => plain.to_string(),
        None => format!("\\u{unit:04x}"),
    };
    let value: String = text.chars().take(64).collect();
    let line = format!("key={}", value.encode_utf16().map(escape).collect::<String>());
    assert_eq!(Properties::parse("escaped", &line).unwrap().get("key").unwrap_or_default(), value.trim());
});
