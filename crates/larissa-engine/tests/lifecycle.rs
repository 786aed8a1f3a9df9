//! Models that come, change and go while an engine serves.
#![allow(clippy::unwrap_used)]

mod support;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use larissa_backend::{Backend, BackendError, LoadContext};
use larissa_engine::{
    ControlMode, Engine, ErrorKind, Lifecycle, LifecycleBuilder, ModelState, Overrides, Repository, StartError,
};
use support::{Closure, VECTORS, eventually, ints, row, y};
use tempfile::TempDir;

/// A model's file holds the number that it answers with. Each that is in memory holds a token.
#[derive(Clone, Default)]
struct Numbers {
    loads: Arc<Mutex<Vec<String>>>,
    token: Arc<()>,
}

impl Backend for Numbers {
    fn name(&self) -> &str {
        "numbers"
    }

    fn default_file(&self) -> Option<&str> {
        Some("number")
    }

    fn load(&self, context: &LoadContext) -> Result<Box<dyn larissa_backend::Model>, BackendError> {
        let text = std::fs::read_to_string(context.version_folder().join("number")).unwrap_or_default();
        self.loads.lock().unwrap().push(text.clone());
        let number: i32 = text.parse().map_err(|_| BackendError::internal(format!("{text:?} is no number")))?;
        let token = Arc::clone(&self.token);
        Ok(Box::new(Closure::new(move |_| {
            let _held = &token;
            Ok([("y", ints(&[1, 1], &[number]))].into())
        })))
    }
}

struct Site {
    root: TempDir,
    backend: Numbers,
}

impl Site {
    /// Each is a model, a version and its file's text.
    fn new(versions: &[(&str, u64, &str)]) -> Self {
        let site = Self { root: TempDir::new().unwrap(), backend: Numbers::default() };
        for (model, version, text) in versions {
            site.configure(model, "");
            site.write(&format!("{model}/{version}/number"), text);
        }
        site
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.root.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    fn configure(&self, model: &str, extra: &str) {
        self.write(&format!("{model}/config.pbtxt"), &format!("{VECTORS}{extra}"));
    }

    fn builder(&self, mode: ControlMode) -> LifecycleBuilder {
        let engine = Engine::builder().backend(self.backend.clone()).build();
        let builder = Lifecycle::builder(engine, Repository::new().path(self.root.path()));
        builder.mode(mode).poll_interval(Duration::from_millis(10))
    }

    fn start(&self, mode: ControlMode) -> Lifecycle {
        started(self.builder(mode))
    }

    fn loads(&self) -> Vec<String> {
        self.backend.loads.lock().unwrap().clone()
    }

    fn in_memory(&self) -> usize {
        // This backend and the engine's hold one each.
        Arc::strong_count(&self.backend.token) - 2
    }
}

fn started(builder: LifecycleBuilder) -> Lifecycle {
    let lifecycle = builder.build();
    lifecycle.start().unwrap();
    lifecycle
}

async fn ask(lifecycle: &Lifecycle, model: &str, version: Option<&str>) -> i32 {
    y(lifecycle.model(model, version).await.unwrap().infer(row(&[0])).await)[0]
}

fn served(lifecycle: &Lifecycle) -> Vec<String> {
    lifecycle.engine().models().iter().map(|model| format!("{}/{}", model.name(), model.version())).collect()
}

fn parameter(key: &str, value: &str) -> String {
    format!("parameters {{ key: 'larissa.{key}' value {{ string_value: '{value}' }} }}\n")
}

#[tokio::test]
async fn a_replaced_version_answers_those_who_hold_it_and_then_goes() {
    let site = Site::new(&[("m", 1, "10")]);
    let lifecycle = started(site.builder(ControlMode::Explicit).load_at_start("m"));
    let old = lifecycle.model("m", None).await.unwrap();
    site.write("m/2/number", "20");
    lifecycle.load("m", Overrides::new()).await.unwrap();
    assert_eq!((ask(&lifecycle, "m", None).await, site.in_memory()), (20, 2));
    assert_eq!(y(old.infer(row(&[0])).await), [10]);
    drop(old);
    eventually(|| site.in_memory() == 1);
    lifecycle.unload("m").await.unwrap();
    eventually(|| site.in_memory() == 0);
}

#[tokio::test]
async fn only_what_changed_is_loaded_again() {
    let site = Site::new(&[("m", 1, "10"), ("m", 2, "20")]);
    let lifecycle = site.start(ControlMode::Explicit);
    let reload = async || lifecycle.load("m", Overrides::new()).await.unwrap();
    reload().await;
    reload().await;
    site.configure("m", "# A comment.\nversion_policy { all {} }");
    reload().await;
    site.write("m/1/number", "11");
    reload().await;
    assert_eq!(site.loads(), ["20", "10", "11"]);
    site.configure("m", "version_policy { all {} } instance_group { count: 2 }");
    reload().await;
    assert_eq!(site.loads()[3..], ["11", "20"]);
}

#[tokio::test]
async fn if_one_new_version_fails_none_is_served() {
    let site = Site::new(&[("m", 1, "10")]);
    let lifecycle = started(site.builder(ControlMode::Explicit).load_at_start("*"));
    site.configure("m", "version_policy { all {} }");
    site.write("m/2/number", "20");
    site.write("m/3/number", "thirty");
    let error = lifecycle.load("m", Overrides::new()).await.unwrap_err().to_string();
    assert!(error.contains("version 3") && error.contains("\"thirty\" is no number"), "{error}");
    assert_eq!(served(&lifecycle), ["m/1"]);
    eventually(|| site.in_memory() == 1);
    assert!(lifecycle.index().await.unwrap()[0].failed_reload.as_ref().unwrap().contains("thirty"));
}

#[tokio::test]
async fn traffic_follows_the_weights_and_moving_it_reloads_nothing() {
    let site = Site::new(&[("m", 1, "10"), ("m", 2, "20")]);
    let lifecycle = site.start(ControlMode::Explicit);
    let names = parameter("version.stable", "1") + &parameter("version.canary", "2");
    for (traffic, share) in [("stable=90, canary=10", 10), ("stable=1, canary=1", 50), ("stable=1, canary=0", 0)] {
        site.configure("m", &format!("{names}{}", parameter("traffic", traffic)));
        lifecycle.load("m", Overrides::new()).await.unwrap();
        let to_canary = (0..100).filter(|_| lifecycle.engine().model("m", None).unwrap().version() == "2").count();
        assert!(to_canary.abs_diff(share) <= share.min(1), "{traffic}: {to_canary}");
        assert_eq!([ask(&lifecycle, "m", Some("stable")).await, ask(&lifecycle, "m", Some("canary")).await], [10, 20]);
    }
    assert_eq!(site.loads(), ["10", "20"]);
}

#[tokio::test]
async fn polling_follows_additions_changes_and_removals() {
    let site = Site::new(&[("a", 1, "1")]);
    let lifecycle = site.start(ControlMode::Poll);
    assert_eq!(lifecycle.unload("a").await.unwrap_err().kind(), ErrorKind::Unavailable);
    site.write("a/2/number", "broken");
    eventually(|| lifecycle.engine().statuses()[0].failed_reload.is_some());
    site.configure("b", "");
    site.write("b/1/number", "5");
    eventually(|| served(&lifecycle) == ["a/1", "b/1"]);
    site.write("a/2/number", "2");
    std::fs::remove_dir_all(site.root.path().join("b")).unwrap();
    eventually(|| served(&lifecycle) == ["a/2"]);
    assert_eq!(site.loads().iter().filter(|text| *text == "broken").count(), 1);
}

#[tokio::test]
async fn callers_of_a_model_that_is_not_loaded_share_one_load() {
    let site = Site::new(&[("m", 1, "10"), ("unasked", 1, "11"), ("broken", 1, "x")]);
    let lifecycle = site.start(ControlMode::OnDemand);
    let answers = tokio::join!(ask(&lifecycle, "m", None), ask(&lifecycle, "m", None), ask(&lifecycle, "m", Some("1")));
    assert_eq!(answers, (10, 10, 10));
    for name in ["broken", "broken", "absent"] {
        assert_eq!(lifecycle.model(name, None).await.unwrap_err().kind(), ErrorKind::NotFound);
    }
    assert_eq!(site.loads(), ["10", "x"]);
    assert!(
        lifecycle.engine().all_models_ready() && lifecycle.would_load("unasked") && !lifecycle.would_load("broken")
    );
}

#[tokio::test]
async fn the_least_recently_used_idle_model_makes_room() {
    let site = Site::new(&[("a", 1, "1"), ("b", 1, "2"), ("c", 1, "3")]);
    let lifecycle = started(site.builder(ControlMode::OnDemand).memory_budget(5 << 19));
    for name in ["a", "b", "a", "c"] {
        ask(&lifecycle, name, None).await;
        // Times of use are kept to the millisecond.
        std::thread::sleep(Duration::from_millis(20));
    }
    assert_eq!((served(&lifecycle), site.in_memory()), (vec!["a/1".to_owned(), "c/1".to_owned()], 2));

    let _in_use = lifecycle.model("a", None).await.unwrap();
    ask(&lifecycle, "b", None).await;
    assert_eq!(served(&lifecycle), ["a/1", "b/1"]);
}

#[tokio::test]
async fn a_model_larger_than_the_budget_evicts_nothing() {
    let site = Site::new(&[("small", 1, "1"), ("large", 1, "2")]);
    site.write("large/1/weights", &" ".repeat(2 << 20));
    let lifecycle = started(site.builder(ControlMode::OnDemand).memory_budget(2 << 20));
    ask(&lifecycle, "small", None).await;
    let error = lifecycle.model("large", None).await.unwrap_err().to_string();
    assert!(error.contains("needs 4 MiB of a memory budget of 2 MiB"), "{error}");
    assert_eq!(served(&lifecycle), ["small/1"]);
}

#[tokio::test]
async fn an_uploaded_model_leaves_no_row_behind() {
    let site = Site::new(&[("listed", 1, "1")]);
    let lifecycle = site.start(ControlMode::Explicit);
    let upload = |text: &'static str| Overrides::new().file("config.pbtxt", VECTORS).file("1/number", text);
    lifecycle.load("good", upload("7")).await.unwrap();
    lifecycle.load("bad", upload("x")).await.unwrap_err();
    assert_eq!(lifecycle.load("../up", upload("7")).await.unwrap_err().kind(), ErrorKind::InvalidInput);
    assert_eq!(ask(&lifecycle, "good", None).await, 7);
    lifecycle.unload("good").await.unwrap();
    let rows: Vec<_> = lifecycle.index().await.unwrap().into_iter().map(|row| (row.name, row.state)).collect();
    assert_eq!(rows, [("listed".to_owned(), ModelState::Unused)]);
}

#[test]
fn a_misspelt_model_stops_the_start() {
    let site = Site::new(&[("resnet", 1, "1")]);
    let error = site.builder(ControlMode::Explicit).load_at_start("resnt").build().start().unwrap_err();
    assert!(matches!(error, StartError::UnknownModel { closest: Some(near), .. } if near == "resnet"));
}
