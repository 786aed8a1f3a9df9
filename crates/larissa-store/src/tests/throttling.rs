use std::sync::OnceLock;
use std::time::{Duration, Instant, SystemTime};

use super::fixture::{Fixture, fails, fetch_all, text};
use super::server::Answer;

#[test]
fn a_pause_that_the_server_asks_for_is_taken() {
    for (status, name, value) in [(503, "Retry-After", "1"), (429, "RateLimit", r#""resolvers";r=0;t=0"#)] {
        let fixture = Fixture::new(&[("file", "text")]);
        let began = [OnceLock::new(), OnceLock::new()];
        fixture.intercept(move |request, answer| {
            let began = began[usize::from(request.path == "/bucket/file")].get_or_init(Instant::now);
            if began.elapsed() < Duration::from_secs(1) { Answer::new(status, "").header(name, value) } else { answer }
        });
        assert_eq!(text(&*fetch_all(&*fixture.open("")), "file"), "text");
        assert_eq!(fixture.server.take().len(), 4);
    }
}

#[test]
fn a_pause_that_is_too_long_is_reported_and_polling_keeps_to_it() {
    let tomorrow = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(86_400));
    for value in ["3600".to_owned(), u64::MAX.to_string(), tomorrow] {
        let fixture = Fixture::new(&[]);
        fixture.intercept(move |_, _| Answer::new(429, "").header("Retry-After", &value));
        let store = fixture.open("");
        (0..3).for_each(|_| fails(store.list(), &["429", "a pause of"]));
        assert_eq!(fixture.server.take().len(), 1);
    }
}

#[test]
fn a_listing_does_not_wait_long_when_the_cache_can_serve() {
    let fixture = Fixture::new(&[("file", "text")]);
    fetch_all(&*fixture.open("")).remember("m");
    fixture.intercept(|_, _| Answer::new(429, "").header("RateLimit", r#""api";r=0;t=200"#));
    fails(fixture.open("").list(), &["a pause of 201 s"]);
}

#[test]
fn a_rate_limit_with_requests_left_is_not_waited_for() {
    let fixture = Fixture::new(&[]);
    fixture.intercept(|_, _| Answer::new(429, "").header("RateLimit", r#""api";r=7;t=3600"#));
    fails(fixture.open("").list(), &["429"]);
    assert_eq!(fixture.server.take().len(), 5);
}
