use super::*;

fn read(text: &str) -> Tag {
    general::read(text)
}

#[test]
fn the_general_rules_find_the_parts_of_each_scheme() {
    use TagKind::*;
    for (text, kind, variant) in [
        ("v0.5.8.post1-cu130-runtime", Release, "v{version}-cu130-runtime"),
        ("1.3.0rc23.post1", Release, "{version}"),
        ("1.3.0-dev.1-cuda13", Release, "{version}-cuda13"),
        ("vllm0.26", Release, "vllm{series}"),
        (
            "rocm7.2.2_ubuntu24.04_pytorch_release_2.10.0_atom0.1.2.post",
            Release,
            "rocm7.2.2_ubuntu24.04_pytorch_release_2.10.0_atom{version}",
        ),
        ("v0.5.10rc0-rocm720-mi35x-20260413", Snapshot, "v{version}-rocm720-mi35x-{date}"),
        ("sglang-0.5.9-rocm720-mi35x-mori-0227-2", Snapshot, "sglang-{version}-rocm720-mi35x-mori-{mmdd}"),
        ("vllm-x86_64-cu13-0.25.1-7a33ba9", Snapshot, "vllm-x86_64-cu13-{version}-{commit}"),
        (
            "rocm7.0_ubuntu_22.04_vllm_0.10.1_20250927_rc1",
            Snapshot,
            "rocm7.0_ubuntu_22.04_vllm_{version}_{date}_rc1",
        ),
        ("nightly-dev-cu13-20260907-30705c00", Nightly, "nightly-dev-cu13-{date}-{commit}"),
        ("nightly-dev-20260907-20260101", Nightly, "nightly-dev-{date}-{commit}"),
        ("nightly-dev-20260907-deadbeef", Nightly, "nightly-dev-{date}-{commit}"),
        ("nightly-dev-x86_64-cu13.0.1-426e59f", Nightly, "nightly-dev-x86_64-cu13.0.1-{commit}"),
        ("nightly_202605130853", Nightly, "nightly_{date}"),
        ("1.3.0-deepseek-v4-dev.1", Preview, "{version}-deepseek-v4-dev.{build}"),
        ("feat-deepseek_v4-4999884", Preview, "feat-deepseek_v4-{commit}"),
        ("minimax-m3-perf-arm64-13.0.1-7a67223", Preview, "minimax-m3-perf-arm64-13.0.1-{commit}"),
        ("rocm720-mi35x-0363e6c-20260509-DSv4", Preview, "rocm720-mi35x-{commit}-{date}-DSv4"),
        ("deepseek-v3.2", Preview, "deepseek-v3.2"),
        ("r1-0528-20260101", Preview, "r1-0528-{date}"),
        ("nightly-aarch64", Moving, "nightly-aarch64"),
        ("latest-cu130-runtime", Moving, "latest-cu130-runtime"),
    ] {
        let tag = read(text);
        assert_eq!((tag.kind(), tag.variant()), (kind, variant), "{text}");
    }
}

#[test]
fn versions_order_by_number_and_maturity() {
    let ascending = [
        "0.9.2",
        "1.3.0-dev.2",
        "1.3.0rc9",
        "1.3.0rc18",
        "1.3.0rc18.post1",
        "1.3.0",
        "1.3.0.post1",
        "1.3.0.1",
    ];
    for pair in ascending.map(read).windows(2) {
        assert!(pair[1].is_newer_than(&pair[0]) && !pair[0].is_newer_than(&pair[1]), "{pair:?}");
    }
}

#[test]
fn a_date_without_a_year_orders_only_nearby_builds_of_one_version() {
    let newer = |a, b| read(a).is_newer_than(&read(b));
    assert!(newer("sglang-0.5.9-mori-0313", "sglang-0.5.9-mori-0227-2"));
    assert!(newer("sglang-0.5.9-mori-0227-2", "sglang-0.5.9-mori-0227"));
    assert!(newer("sglang-0.5.7-mori-0122", "sglang-0.5.6-mori-1218"));
    assert!(!newer("sglang-0.5.6-mori-1218", "sglang-0.5.6-mori-0113"));
    assert!(!newer("kimi-k2-0905", "kimi-k2-0711"));
}

#[test]
fn a_day_beside_a_version_dates_a_build_that_was_made_again_later() {
    let built =
        |tag, created: &str| read(tag).built_by(format!("{created}T09:00:00Z").parse().unwrap()).date();
    assert_eq!(built("v0.5.9-mori-0227", "2026-06-01"), "2026-02-27");
    assert_eq!(built("v0.5.9-mori-1227", "2026-01-05"), "2025-12-27");
    assert_eq!(built("kimi-k2-0711", "2026-09-01"), "2026-09-01");
}

#[test]
fn every_known_project_is_valid_and_found() {
    let catalog = Catalog::default();
    for (image, name) in [
        ("lmsysorg/sglang-rocm:x", Some("sglang")),
        ("mirror.test/hub/vllm/vllm-openai-rocm:x", Some("vllm")),
        ("nvcr.io#nvidia/tensorrt-llm/release:x", Some("tensorrt-llm")),
        ("nvcr.io/nvidia/ai-dynamo/tensorrtllm-runtime:x", Some("ai-dynamo")),
        ("rocm/atom-dev:x", Some("atom")),
        ("quay.io/someone/llm-d:vllm0.26", Some("vllm")),
        ("ghcr.io/tile-ai/tilert:0.1.5", None),
    ] {
        assert_eq!(catalog.project(&image.parse().unwrap()).map(Project::name), name, "{image}");
    }
}

#[test]
fn a_scheme_is_checked_and_yields_to_the_general_rules() {
    for pattern in [r"(?<version>", r"v\d+", r"(?<verison>.*)", r"(?<build>\w{999}{999})"] {
        assert!(Scheme::new(pattern).is_err(), "{pattern}");
    }
    let scheme = Scheme::new(r"build\.(?<date>[\d-]+)").unwrap();
    assert_eq!(scheme.read("build.2026-09-07").unwrap().date().unwrap().date(), "2026-09-07");
    assert!(scheme.read("build.2026-13-07").is_none() && scheme.read("build.2026-09-07-x").is_none());
    let nested = Scheme::new(r"(?<version>1\.(?<build>\d)\.0)").unwrap();
    assert_eq!(nested.read("1.2.0").unwrap().version(), Some("1.2.0"));
}
