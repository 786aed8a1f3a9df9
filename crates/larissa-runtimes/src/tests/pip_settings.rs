use super::fixture::*;
use crate::index::configured_urls;
use crate::pip_config::PipConfig;
use crate::proxy::Proxies;

fn indexes(machine: &Machine) -> Vec<String> {
    configured_urls(None, &PipConfig::load(&machine.environment).unwrap(), &machine.environment)
}

/// Writes a file whose index URL is the file's own name.
fn write_config(machine: &Machine, file: &str) {
    machine.write(file, format!("[global]\nindex-url = {file}\n"));
}

#[test]
fn each_source_overrides_those_before_it() {
    let mut machine = Machine::new();
    machine.set("VIRTUAL_ENV", machine.path("venv"));
    machine.set("PIP_CONFIG_FILE", machine.path("named.conf"));
    assert_eq!(indexes(&machine), ["https://pypi.org/simple"]);
    for file in [
        "etc/xdg/pip/pip.conf",
        "etc/pip.conf",
        "home/.pip/pip.conf",
        "home/.config/pip/pip.conf",
        "venv/pip.conf",
        "named.conf",
    ] {
        write_config(&machine, file);
        assert_eq!(indexes(&machine), [file]);
    }
    for variable in ["UV_INDEX_URL", "UV_DEFAULT_INDEX", "PIP_INDEX_URL"] {
        machine.set(variable, variable);
        assert_eq!(indexes(&machine), [variable]);
    }
}

#[test]
fn a_named_file_hides_the_users_and_dev_null_hides_all() {
    let mut machine = Machine::new();
    write_config(&machine, "etc/pip.conf");
    write_config(&machine, "home/.config/pip/pip.conf");
    machine.set("PIP_CONFIG_FILE", machine.write("empty.conf", ""));
    assert_eq!(indexes(&machine), ["etc/pip.conf"]);
    machine.set("PIP_CONFIG_FILE", "/dev/null");
    assert_eq!(indexes(&machine), ["https://pypi.org/simple"]);
}

#[test]
fn xdg_and_mac_directories_are_searched() {
    let mut machine = Machine::new();
    machine.set("XDG_CONFIG_DIRS", machine.path("shared"));
    machine.set("XDG_CONFIG_HOME", machine.path("own"));
    for file in [
        "shared/pip/pip.conf",
        "own/pip/pip.conf",
        "Library/Application Support/pip/pip.conf",
        "home/Library/Application Support/pip/pip.conf",
    ] {
        machine.environment.is_macos = file.contains("Library");
        write_config(&machine, file);
        assert_eq!(indexes(&machine), [file]);
    }
}

#[test]
fn files_are_read_in_all_their_forms() {
    let utf16 = "\u{feff}[global]\r\nindex-url = http://a/;b#c\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    for contents in [
        "\u{feff}[global]\r\nindex-url = http://a/;b#c\r\n".as_bytes(),
        &utf16.collect::<Vec<_>>(),
        b"# caf\xe9\n[global]\n; note\nINDEX_URL: http://a/;b#c",
        b"[global]\n  timeout=5\n  --index-url=http://a/;b#c\n",
        b"[global]\nindex-url =\n    http://a/;b#c\n[install]\nindex-url =\n",
        b"[install]\nindex-url = http://a/;b#c\n[global]\nindex-url = x\n[search]\nindex-url = y",
    ] {
        let machine = Machine::new();
        machine.write("etc/pip.conf", contents);
        assert_eq!(indexes(&machine), ["http://a/;b#c"], "{}", String::from_utf8_lossy(contents));
    }
}

#[test]
fn extra_indexes_follow_a_named_uv_index() {
    let mut machine = Machine::new();
    machine.set("UV_DEFAULT_INDEX", "company=http://u:p=@a");
    machine.write("etc/pip.conf", "[global]\r\nextra-index-url =\r\n  http://b\r\n  http://c http://d\r\n");
    assert_eq!(indexes(&machine), ["http://u:p=@a", "http://b", "http://c", "http://d"]);
    machine.set("UV_DEFAULT_INDEX", "http://u:p=@a");
    machine.set("PIP_EXTRA_INDEX_URL", "http://e");
    assert_eq!(indexes(&machine), ["http://u:p=@a", "http://e"]);
}

#[test]
fn each_scheme_has_its_own_proxy() {
    let mut machine = Machine::new();
    machine.set("HTTPS_PROXY", "http://secure.example:1");
    machine.set("ALL_PROXY", "socks5h://any.example:2");
    let proxies = Proxies::new(&PipConfig::load(&machine.environment).unwrap(), &machine.environment);
    let host = |url: &str| proxies.for_url(&url.parse().unwrap()).unwrap().unwrap().host().to_owned();
    assert_eq!([host("https://a.example"), host("http://a.example")], ["secure.example", "any.example"]);

    machine.set("NO_PROXY", "b.example, A.example");
    let proxies = Proxies::new(&PipConfig::load(&machine.environment).unwrap(), &machine.environment);
    assert!(proxies.for_url(&"https://a.example".parse().unwrap()).unwrap().is_none());
}

#[test]
fn a_bad_setting_is_named() {
    let index = index();
    for (contents, expected) in [
        ("[global", "pip.conf: line 1"),
        ("[global]\ntimeout = nan", "expected a positive number of seconds, found `nan`"),
        ("[global]\ncert = ~/missing.pem", "home/missing.pem, found none"),
        ("[global]\nproxy = ftp://ann:secret@127.0.0.1", "found `ftp://****@127.0.0.1`"),
        ("[global]\nproxy = 127.0.0.1:99999", "`proxy` in"),
    ] {
        let machine = Machine::new();
        machine.write("etc/pip.conf", contents);
        assert_fails(&machine.installer(&index), expected);
    }
    assert!(index.requests().is_empty());
}

#[test]
fn a_mac_reads_ssl_cert_file_too() {
    let (mut machine, index) = (Machine::new(), index());
    machine.environment.is_macos = true;
    machine.set("SSL_CERT_FILE", machine.write("empty.pem", ""));
    assert_fails(&machine.installer(&index), "SSL_CERT_FILE");
}
