//! What a real registry on loopback does not do, against stand-ins: paging, limits, cuts and redirects.

use std::{
    io::{Read, Write},
    net::TcpListener,
    sync::atomic::{AtomicUsize, Ordering},
    thread,
    time::Duration,
};

use inferx_adapters::{
    http::Secret,
    oci::{Credentials, DockerConfig, OciRegistry},
};
use inferx_registry::{Digest, ImageRef, PortErrorKind, Registry};
use inferx_testkit::{Reply, Request, Sandbox, Server};
use serde_json::json;

use crate::image;

pub fn on(server: &Server) -> ImageRef {
    image(&format!("{}/a/b:v1", server.url().trim_start_matches("http://")))
}

const UNKNOWN: &str = r#"{"errors": [{"code": "NAME_UNKNOWN"}]}"#;

fn signed_in(server: &Server) -> OciRegistry {
    OciRegistry::default().with_credentials(server.url(), Credentials::new("user", Secret::new("password")))
}

pub fn list(tags: &[impl serde::Serialize]) -> Reply {
    Reply::json(200, &json!({"name": "a/b", "tags": tags}))
}

fn page_link(last: &str) -> String {
    format!("</v2/a/b/tags/list?last={last}&n=2>; rel=\"next\"")
}

fn failure(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> PortErrorKind {
    let server = Server::start(answer);
    OciRegistry::default().tags(&on(&server)).unwrap_err().kind()
}

#[test]
fn links_are_followed_to_the_end_even_past_an_empty_page() {
    let server = Server::start(|request| match request.query("last").as_deref() {
        None => list(&["a", "b"]).header("Link", &page_link("b")),
        Some("b") => list(&[""; 0]).header("Link", &page_link("c")),
        _ => list(&["d"]),
    });
    assert_eq!(OciRegistry::default().tags(&on(&server)).unwrap(), ["a", "b", "d"]);
}

#[test]
fn a_full_page_without_a_link_is_not_the_end() {
    for honours_last in [true, false] {
        let server = Server::start(move |request| {
            let last = request.query("last").filter(|_| honours_last).unwrap_or_default();
            let tags = (0..2500).map(|number| format!("t{number:04}")).filter(|tag| *tag > last);
            list(&tags.take(1000).collect::<Vec<_>>())
        });
        let count = OciRegistry::default().tags(&on(&server)).unwrap().len();
        assert_eq!(count, if honours_last { 2500 } else { 1000 });
    }
}

#[test]
fn part_of_a_list_is_never_the_answer_nor_taken_for_a_deletion() {
    let lost_page = |request: &Request| match request.query("last") {
        None => list(&["a"]).header("Link", &page_link("a")),
        Some(_) => Reply::new(404, UNKNOWN),
    };
    assert_eq!(failure(lost_page), PortErrorKind::Malformed);
    assert_eq!(failure(|_| list(&["a"]).header("Link", &page_link("a"))), PortErrorKind::Malformed);
    assert_eq!(failure(|_| Reply::new(200, "{}")), PortErrorKind::Malformed);
    assert_eq!(failure(|_| Reply::new(200, "<html>Sign in</html>")), PortErrorKind::Malformed);
    assert_eq!(failure(|_| Reply::new(200, vec![b' '; 33 << 20])), PortErrorKind::Malformed);
    let lost_token_service = |request: &Request| match request.url.path() {
        "/token" => Reply::new(404, ""),
        _ => Reply::new(401, "").header("WWW-Authenticate", r#"Bearer realm="/token""#),
    };
    assert_eq!(failure(lost_token_service), PortErrorKind::Malformed);
}

#[test]
fn a_short_pause_is_sat_out_and_a_long_one_is_reported() {
    let calls = AtomicUsize::new(0);
    let server = Server::start(move |_| match calls.fetch_add(1, Ordering::SeqCst) {
        0 => Reply::new(429, "").header("Retry-After", "1"),
        1 => list(&["a"]),
        _ => Reply::new(429, "").header("Retry-After", "3600"),
    });
    let registry = OciRegistry::default();
    assert_eq!(registry.tags(&on(&server)).unwrap(), ["a"]);
    let error = registry.tags(&on(&server)).unwrap_err();
    assert_eq!(
        (error.kind(), error.retry_after()),
        (PortErrorKind::RateLimited, Some(Duration::from_hours(1)))
    );
    assert_eq!(server.requests().len(), 3);
}

#[test]
fn a_cut_body_is_tried_three_times_and_is_no_answer() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let reference = image(&format!("{}/a/b", listener.local_addr().unwrap()));
    let server = thread::spawn(move || {
        for mut stream in listener.incoming().take(3).map(Result::unwrap) {
            assert!(stream.read(&mut [0; 4096]).unwrap() > 0);
            stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{\"tags\": [\"a\"]}").unwrap();
        }
    });
    let error = OciRegistry::default().tags(&reference).unwrap_err();
    assert!(error.kind() == PortErrorKind::Unavailable && error.message().contains("cut short"), "{error}");
    server.join().unwrap();
}

#[test]
fn a_silent_registry_times_out() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let registry = OciRegistry::default().with_timeout(Duration::from_millis(50));
    let error = registry.tags(&image(&format!("{}/a/b", listener.local_addr().unwrap()))).unwrap_err();
    assert_eq!(error.kind(), PortErrorKind::Unavailable);
}

#[test]
fn bytes_are_checked_against_their_digest() {
    let manifest = r#"{"schemaVersion": 2, "manifests": []}"#;
    let lying = Server::start(move |_| {
        Reply::new(200, manifest).header("Docker-Content-Digest", Digest::of(b"other").as_str())
    });
    let error = OciRegistry::default().inspect(&on(&lying)).unwrap_err();
    assert!(error.message().contains("have another digest"), "{error}");
    let pinned = on(&lying).with_digest(Digest::of(b"pinned"));
    assert_eq!(OciRegistry::default().digest(&pinned).unwrap_err().kind(), PortErrorKind::Malformed);

    let terse = Server::start(move |_| Reply::new(200, manifest));
    assert_eq!(OciRegistry::default().digest(&on(&terse)), Ok(Digest::of(manifest.as_bytes())));
}

#[test]
fn credentials_follow_neither_a_redirect_nor_the_links_and_challenges_behind_it() {
    let elsewhere = Server::start(|request| match request.query("last") {
        None => list(&["a"]).header("Link", &page_link("a")),
        Some(_) => Reply::new(401, "").header("WWW-Authenticate", r#"Basic realm="elsewhere""#),
    });
    let target = format!("{}/v2/a/b/tags/list", elsewhere.url());
    let server = Server::start(move |request| match request.header("authorization") {
        None => Reply::new(401, "").header("WWW-Authenticate", r#"Basic realm="home""#),
        Some(_) => Reply::new(307, "").header("Location", &target),
    });
    assert_eq!(signed_in(&server).tags(&on(&server)).unwrap_err().kind(), PortErrorKind::Forbidden);
    let requests = elsewhere.requests();
    assert!(requests.len() == 2 && requests.iter().all(|request| request.header("authorization").is_none()));
}

#[test]
fn a_token_is_reused_until_it_is_refused() {
    let (issued, used) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let server = Server::start(move |request| {
        if request.url.path() == "/token" {
            assert_eq!(request.query("scope").as_deref(), Some("repository:a/b:pull"));
            return Reply::json(
                200,
                &json!({"access_token": issued.fetch_add(1, Ordering::SeqCst).to_string()}),
            );
        }
        // Each token is good for two requests.
        if request.header("authorization") == Some(&format!("Bearer {}", used.load(Ordering::SeqCst) / 2)) {
            used.fetch_add(1, Ordering::SeqCst);
            return list(&["a"]);
        }
        Reply::new(401, "").header("WWW-Authenticate", r#"Bearer realm="/token",service="test""#)
    });
    let registry = OciRegistry::default();
    for _ in 0..4 {
        assert_eq!(registry.tags(&on(&server)).unwrap(), ["a"]);
    }
    assert_eq!(server.requests().iter().filter(|request| request.url.path() == "/token").count(), 2);
}

#[test]
fn an_identity_token_is_exchanged_and_an_image_of_too_many_parts_is_refused() {
    let server = Server::start(|request| match (request.url.path(), request.header("authorization")) {
        ("/token", _) if request.method == "POST" => {
            let form = String::from_utf8_lossy(&request.body);
            assert!(form.contains("grant_type=refresh_token") && form.contains("refresh_token=a%2Bb"));
            Reply::json(200, &json!({"access_token": "t"}))
        }
        (_, Some("Bearer t")) => {
            let part = json!({"mediaType": "application/vnd.oci.image.manifest.v1+json", "digest": Digest::of(b""), "size": 0});
            Reply::json(200, &json!({"schemaVersion": 2, "manifests": vec![part; 64]}))
        }
        _ => Reply::new(401, "").header("WWW-Authenticate", r#"Bearer realm="/token""#),
    });
    let (folder, logins) = (Sandbox::new(), json!({"auths": {server.url(): {"identitytoken": "a+b"}}}));
    folder.write("config.json", logins.to_string());
    let config = DockerConfig::read(&folder.path("config.json")).unwrap();
    let registry = OciRegistry::default().with_docker_config(config).with_cache(folder.path("cache"));
    let error = registry.inspect(&on(&server)).unwrap_err();
    assert!(error.message().contains("more than 64 manifests"), "{error}");
}

#[test]
fn mirrors_are_tried_in_order_and_get_no_credentials_of_the_origin() {
    let empty = Server::start(|_| Reply::new(404, UNKNOWN));
    let private = Server::start(|_| Reply::new(401, "").header("WWW-Authenticate", r#"Basic realm="m""#));
    let full = Server::start(|_| list(&["a"]));
    let through = |mirrors: &[&Server]| {
        let registry = OciRegistry::default()
            .with_credentials("origin.invalid", Credentials::new("u", Secret::new("p")));
        let add = |registry: OciRegistry, mirror: &&Server| {
            registry.with_mirror("origin.invalid", &format!("{}/hub/", mirror.url())).unwrap()
        };
        mirrors.iter().fold(registry, add).tags(&image("origin.invalid#a/b")).map_err(|error| error.kind())
    };
    assert_eq!(through(&[&empty, &private, &full]), Ok(vec!["a".to_owned()]));
    assert_eq!(through(&[&empty, &private]), Err(PortErrorKind::Forbidden));
    assert_eq!(through(&[&empty]), Err(PortErrorKind::NotFound));
    assert_eq!(full.requests()[0].url.path(), "/v2/hub/a/b/tags/list");
    assert!(private.requests().iter().all(|request| request.header("authorization").is_none()));
}

#[test]
fn a_mirror_that_lists_only_what_it_has_pulled_hides_no_tag() {
    let servers = [Server::start(|_| list(&["a"])), Server::start(|_| list(&["a", "b"]))];
    let add = |registry: OciRegistry, mirror: &Server| {
        registry.with_mirror("origin.invalid", mirror.url()).unwrap()
    };
    let registry = servers.iter().fold(OciRegistry::default(), add);
    assert_eq!(registry.tags(&image("origin.invalid#a/b")).unwrap(), ["a", "b"]);
}

#[test]
fn only_the_registry_itself_can_say_that_an_image_is_gone_or_current() {
    let status = |tags: fn() -> Reply, manifest: fn() -> Reply| {
        let server =
            Server::start(move |it| if it.url.path().ends_with("/list") { tags() } else { manifest() });
        let image = format!("{}/a/b:v1.0.0", server.url().trim_start_matches("http://"));
        let output = inferx_testkit::Sandbox::new().inferx(&["image", "next", &image, "--format", "json"]);
        let is_unknown = output.code == Some(3) && output.stderr.contains("no answer from");
        if is_unknown { "unknown".into() } else { output.json()["status"].clone() }
    };
    let page = || Reply::new(404, "<html>Not Found</html>").header("Content-Type", "text/html");
    let (text, gone) = (|| Reply::new(404, "404 page not found"), || Reply::new(404, UNKNOWN));
    let there = || Reply::new(200, "").header("Docker-Content-Digest", &format!("sha256:{}", "0".repeat(64)));
    let unknown = "unknown";
    assert_eq!(status(page, page), unknown);
    assert_eq!(status(text, text), unknown);
    assert_eq!(status(|| list(&["v0.9.0"]), page), unknown);
    assert_eq!(status(|| list(&[""; 0]), there), unknown);
    assert_eq!(status(|| Reply::new(200, r#"{"tags": null}"#), gone), unknown);
    assert_eq!(status(|| list(&["v0.9.0"]), there), "needs-decision");
    assert_eq!(status(gone, gone), "gone");
}

#[test]
fn a_proxys_page_is_no_answer_from_any_service() {
    use inferx_adapters::{dashboard::HttpDashboard, engines::EngineSources, upstream::GitHubUpstream};
    use inferx_audit::engine::{Engine, Engines, Revision};
    use inferx_baseline::Dashboard;
    use inferx_registry::{GitTag, Upstream};

    let proxy = Server::start(|_| Reply::new(404, "<!DOCTYPE html><title>Blocked</title>"));
    let revision = Revision::Commit("0bcd822".parse().unwrap());
    let errors = [
        GitHubUpstream::new(proxy.url()).tag_commit(&GitTag::new("a/b", "v1")).unwrap_err(),
        HttpDashboard::new(proxy.url()).availability().unwrap_err(),
        EngineSources::default().with_github(proxy.url()).surface(Engine::Sglang, &revision).unwrap_err(),
    ];
    assert_eq!(errors.map(|error| error.kind()), [PortErrorKind::Unavailable; 3]);
}
