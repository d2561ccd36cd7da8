//! The files of benchmark clients.

use std::fs;

use inferx_testkit::shared;

use super::*;

fn with(mut file: Value, changes: Value) -> Value {
    file.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    file
}

fn vllm(concurrency: u64, changes: Value) -> Value {
    let file = json!({"date": "20260101-101010", "model_id": "org/Model", "num_prompts": 100, "completed": 100,
        "request_rate": "inf", "max_concurrency": concurrency, "max_concurrent_requests": 99, "duration": 20.0,
        "total_input_tokens": 100_000, "total_output_tokens": 10_000, "output_throughput": 500.0,
        "total_token_throughput": 5500.0, "median_ttft_ms": 200.0, "median_tpot_ms": 8.0, "p99.9_e2el_ms": 900.0});
    with(file, changes)
}

fn perf(changes: Value) -> Value {
    let file = json!({"request_count": {"unit": "requests", "avg": 90.0},
        "output_token_throughput": {"unit": "tokens/sec", "avg": 500.0},
        "time_to_first_token": {"unit": "ms", "p50": 200.0}, "inter_token_latency": {"unit": "ms", "p50": 8.0},
        "input_config": {"loadgen": {"concurrency": 4}}});
    with(file, changes)
}

fn guidellm(place: &str, strategy: Value) -> Value {
    let split = |mean: f64, median: f64| json!({"successful": {"mean": mean, "median": median}, "total": {"mean": 1}});
    json!({"benchmarks": [{place: {"strategy": strategy}, "requests": {"successful": [{"output": "x"}]},
        "request_totals": {"successful": 90, "errored": 0, "incomplete": 30},
        "metrics": {"output_tokens_per_second": split(500.0, 7.0), "time_to_first_token_ms": split(250.0, 200.0),
            "inter_token_latency_ms": split(9.0, 8.0), "time_per_output_token_ms": split(20.0, 19.0),
            "request_latency": split(1.5, 1.0)}}]})
}

fn document(old: &[Value], new: &[Value]) -> Value {
    run(&Sandbox::new(), old, new, &["--format=json"]).exits(0).json()
}

fn gate(old: &[Value], new: &[Value]) -> Output {
    run(&Sandbox::new(), old, new, &["--fail-on=regression"])
}

#[test]
fn fewer_completed_requests_are_failures_where_a_client_counts_no_others() {
    let completed = |count: u32| [perf(json!({"request_count": {"unit": "requests", "avg": count}}))];
    assert_eq!(document(&completed(90), &completed(40))["points"][0]["request_errors"]["new"], 50);
    gate(&completed(90), &completed(40)).exits(1);
    gate(&completed(40), &completed(90)).exits(0);
    gate(&[vllm(4, json!({}))], &[vllm(4, json!({"num_prompts": 40, "completed": 40, "total_input_tokens": 40_000, "total_output_tokens": 4000}))]).exits(0);
}

#[test]
fn every_expected_value_of_the_real_files_is_read() {
    let Some(folder) = shared("cases/results") else { return };
    let expected: Value = serde_json::from_slice(&fs::read(folder.join("expected.json")).unwrap()).unwrap();
    for (name, expected) in expected.as_object().unwrap() {
        let path = folder.join(name).display().to_string();
        let arguments =
            ["compare", "--baseline", &path, "--results", &path, "--fail-on=regression", "--format=json"];
        let read = Sandbox::new().inferx(&arguments).exits(0).json();
        let points = expected["points"].as_array().unwrap();
        assert_eq!(read["points"].as_array().unwrap().len(), points.len(), "{name}");
        for (point, read) in points.iter().zip(read["points"].as_array().unwrap()) {
            assert_eq!(read["concurrency"], point["concurrency"], "{name}");
            assert_eq!(read["request_rate"].as_f64(), point["request_rate"].as_f64(), "{name}");
            let value = |key: &str| read["metrics"][key]["new"].as_f64();
            let seconds = |key: &str| point[key].as_f64().map(|milliseconds| milliseconds / 1000.0);
            assert_eq!(value("output_tput"), point["output_tokens_per_second"].as_f64(), "{name}");
            assert_eq!(value("median_ttft"), seconds("median_ttft_ms"), "{name}");
            assert_eq!(value("median_tpot"), seconds("median_tpot_ms"), "{name}");
        }
        for (place, eval) in expected["evals"].as_array().into_iter().flatten().enumerate() {
            let read = &read["evals"][place];
            assert_eq!(
                [
                    &read["task"],
                    &read["concurrency"],
                    &read["new"],
                    &read["standard_error"]["new"],
                    &read["samples"]["new"]
                ],
                ["task", "concurrency", "strict_match", "stderr", "samples"].map(|key| &eval[key])
            );
        }
    }
}

#[test]
fn each_client_and_version_gives_the_same_point() {
    let figures = with(perf(json!({})), json!({"input_config": null}));
    let phases = json!([{"name": "warmup", "concurrency": 1}, {"name": "main", "kind": "profiling", "concurrency": 4}]);
    let files = [
        perf(json!({})),
        perf(
            json!({"input_config": {"phases": phases}, "time_to_first_token": {"unit": "us", "p50": 200_000}}),
        ),
        perf(json!({"input_config": {"concurrency": 4, "request_rate": null, "model": ["m"]}})),
        perf(json!({"input_config": {"perf_analyzer": {"stimulus": {"concurrency": 4}}}})),
        json!({"records": figures, "input_config": {"loadgen": {"concurrency": 4}}}),
        guidellm("args", json!({"type_": "concurrent", "streams": 4})),
        guidellm("config", json!({"type_": "concurrent", "streams": 4, "max_concurrency": 512})),
        vllm(4, json!({"max_concurrency": "4", "errors": vec![""; 100], "num_prompts": null})),
    ];
    for file in files {
        let read = document(&[vllm(4, json!({}))], std::slice::from_ref(&file));
        for metric in ["output_tput", "median_ttft", "median_tpot"] {
            assert_eq!(read["points"][0]["metrics"][metric]["percent"], 0.0, "{metric} of {file}");
        }
        assert_eq!(read["per_gpu"], false);
    }
}

#[test]
fn points_pair_by_concurrency_or_by_rate() {
    let at = |rate: f64| vllm(0, json!({"max_concurrency": null, "request_rate": rate}));
    let poisson = guidellm("config", json!({"type_": "poisson", "rate": 4.0, "max_concurrency": 512}));
    let read = document(&[at(4.0), at(0.5), vllm(8, json!({}))], &[poisson, vllm(4, json!({}))]);
    assert_eq!(
        (&read["points"][0]["request_rate"], &read["points"][0]["concurrency"]),
        (&json!(4.0), &Value::Null)
    );
    assert_eq!((&read["verdict"]["compared"], &read["verdict"]["lost"]), (&json!(1), &json!(2)));

    let text = run(&Sandbox::new(), &[at(0.5), at(4.0)], &[at(0.5), at(4.0)], &[]).exits(0).stdout;
    for shown in ["totals over all GPUs", "Output tok/s ↑", "0.5 req/s"] {
        assert!(text.contains(shown), "{text}");
    }
    assert!(!text.contains("/GPU"), "{text}");
}

#[test]
fn requests_that_arrive_in_bursts_are_other_work() {
    let bursts = |burstiness: f64| [vllm(4, json!({"burstiness": burstiness}))];
    gate(&bursts(1.0), &bursts(0.1)).exits(1);
    gate(&bursts(0.1), &bursts(0.1)).exits(0);
}

#[test]
fn appended_runs_are_told_apart_or_are_repeats() {
    let long = |output: f64| vllm(4, json!({"total_input_tokens": 800_000, "output_throughput": output}));
    let short = |output: f64| {
        vllm(4, json!({"total_input_tokens": 101_000, "output_throughput": output, "model_id": "/m"}))
    };
    let read = document(
        &[long(100.0), vllm(4, json!({}))],
        &[short(550.0), long(80.0), short(5000.0), short(540.0)],
    );
    let changes =
        read["points"].as_array().unwrap().iter().map(|it| it["metrics"]["output_tput"]["percent"].as_f64());
    assert_eq!(changes.map(|percent| percent.unwrap().round()).collect::<Vec<_>>(), [10.0, -20.0]);
    assert_eq!(read["points"][0]["runs"], json!({"old": 1, "new": 3}));
    assert!(
        gate(&[vllm(4, json!({}))], &[short(500.0)])
            .exits(0)
            .stdout
            .contains("Models differ: org/Model → /m")
    );
}

#[test]
fn a_broken_run_does_not_pass() {
    let old = [vllm(4, json!({}))];
    gate(&old, &old).exits(0);
    let broken = [
        vec![vllm(4, json!({"output_throughput": 440.0}))],
        vec![vllm(4, json!({"completed": 80}))],
        vec![vllm(4, json!({"failed": 20}))],
        vec![vllm(4, json!({"output_throughput": null}))],
        vec![vllm(4, json!({"total_output_tokens": 1000}))],
        vec![vllm(4, json!({"total_input_tokens": 10_000}))],
        vec![vllm(8, json!({}))],
        vec![vllm(4, json!({})), vllm(4, json!({"completed": 50})), vllm(4, json!({"median_ttft_ms": 199}))],
        vec![vllm(4, json!({})), vllm(4, json!({"completed": 0})), vllm(4, json!({"median_ttft_ms": 199}))],
        vec![perf(json!({"was_cancelled": true}))],
        vec![perf(json!({"error_summary": [{"count": 10}]}))],
        vec![json!({"input_config": {"loadgen": {"concurrency": 4}}, "error_request_count": {"avg": 9.0}})],
    ];
    for new in broken {
        assert_eq!(gate(&old, &new).code, Some(1), "{new:?}");
    }
}

#[test]
fn what_cannot_be_known_is_refused_with_its_place() {
    let refused = [
        (perf(json!({"time_to_first_token": {"p50": 200}})), "`time_to_first_token.unit`"),
        (perf(json!({"output_token_throughput": {"unit": "tokens/sec/user", "avg": 5}})), "tokens/sec/user"),
        (
            perf(json!({"input_config": {"phases": [{"concurrency": 1}, {"concurrency": 2}]}})),
            "different loads",
        ),
        (vllm(4, json!({"median_ttft_ms": "fast"})), "`median_ttft_ms`"),
        (vllm(4, json!({"request_rate": -1})), "`request_rate`"),
        (json!({"output_throughput": 5.0, "batch_size": 8}), "its load is not known"),
        (json!({"benchmarks": [{"benchmarks": []}]}), "GuideLLM 0.1"),
        (json!({"what": "else"}), "no client's"),
    ];
    for (file, cause) in refused {
        let said =
            run(&Sandbox::new(), &[vllm(4, json!({}))], &[vllm(8, json!({})), file], &[]).exits(2).stderr;
        assert!(said.contains("new.json: result 2") && said.contains(cause), "{said}");
    }
}

#[test]
fn a_row_is_multiplied_by_its_gpus_to_meet_a_clients_file() {
    let old = row(4, json!({"output_tput_per_gpu": 50.0}));
    let new = vllm(4, json!({"total_input_tokens": 740_000, "total_output_tokens": 92_000}));
    let output = &document(&[old], &[new])["points"][0]["metrics"]["output_tput"];
    assert_eq!(*output, json!({"old": 400.0, "new": 500.0, "percent": 25.0}));
}

#[test]
fn lm_evals_tasks_pair_by_name() {
    let file = |model: &str, strict: f64| {
        json!({"config": {"model_args": format!("model={model},num_concurrent=16")}, "results": {
            "gsm8k": {"exact_match,flexible-extract": 0.9, "exact_match,strict-match": strict,
                "exact_match_stderr,strict-match": "N/A"},
            "group": {"alias": "group"}, "hellaswag": {"acc_norm,none": 0.7, "acc,none": 0.5, "acc_stderr,none": 0.01}}})
    };
    let evals = &document(&[file("a", 0.9)], &[file("b", 0.5)])["evals"];
    assert_eq!((&evals[0]["pp"], &evals[0]["concurrency"]), (&json!(-40.0), &json!(16)));
    assert_eq!(
        (&evals[1]["new"], &evals[1]["score_name"], &evals[2]),
        (&json!(0.5), &json!("accuracy"), &Value::Null)
    );
    gate(&[file("a", 0.9)], &[file("b", 0.5)]).exits(1);
    gate(&[file("a", 0.9)], &[file("b", 0.9)]).exits(0);
}

#[test]
fn a_slurm_runs_folder_gives_each_jobs_last_result() {
    let sandbox = Sandbox::new();
    for (run, has_rows) in [("rows", true), ("plain", false)] {
        for (job, attempt, exit, output) in [(1, 1, "cancelled", 8.0), (1, 2, "0", 400.0), (2, 1, "1", 8.0)] {
            let row = json!({"image": "a:2", "runner": "b200", "model": "o/M", "model-prefix": "m", "framework": "sglang",
                "precision": "fp8", "spec-decoding": "none", "isl": 1024, "osl": 128, "tp": 4, "conc": 4 * job});
            sandbox.write(&format!("{run}/jobs/{job}.sh"), "");
            if has_rows {
                sandbox.write(&format!("{run}/jobs/{job}.json"), row.to_string());
            }
            let folder = format!("{run}/attempt-{attempt}/job-{job}");
            sandbox.write(&format!("{folder}/exit"), format!("{exit}\n"));
            let result = vllm(4 * job, json!({"output_throughput": output}));
            sandbox.write(&format!("{folder}/results/m.json"), result.to_string());
            sandbox.write(&format!("{folder}/results/m.pytorch.json"), "[{}]");
        }
    }
    for (run, metric, value) in [("rows", "output_tput_per_gpu", 100.0), ("plain", "output_tput", 400.0)] {
        let read = sandbox
            .inferx(&["compare", "--baseline", run, "--results", run, "--format=json"])
            .exits(0)
            .json();
        assert_eq!(read["points"].as_array().unwrap().len(), 1);
        assert_eq!(read["points"][0]["metrics"][metric]["new"], value);
    }
}

#[test]
fn a_sweeps_settings_and_metadata_tell_runs_apart() {
    let swept =
        r#""request_rate": "inf", "run_number": 0, "api_key": "hush", "auth_1": "hush", "token_budget": N"#;
    let noted = r#""tokenizer_id": "t", "num_prompts": 9, "token_budget": "N", "request_rate": "inf""#;
    for keys in [swept, noted] {
        let sandbox = Sandbox::new();
        for (file, last) in [("old.json", 4000), ("new.json", 2100)] {
            let run = |(tp, output): (u8, u32)| {
                let keys = keys.replace('N', &tp.to_string());
                format!(r#"{{"max_concurrency": 8, "output_throughput": {output}, {keys}}}"#)
            };
            sandbox.write(file, [(1, 1000), (2, 2000), (4, last)].map(run).join("\n"));
        }
        let arguments = ["compare", "--baseline=old.json", "--results=new.json", "--fail-on=regression"];
        let text = sandbox.inferx(&arguments).exits(1).stdout;
        assert!(
            text.contains("token_budget=4") && text.contains("-47.5%") && !text.contains("hush"),
            "{text}"
        );
    }
}

#[test]
fn each_strategy_of_guidellm_gives_its_load() {
    let loaded = |strategy: Value| [guidellm("config", strategy)];
    let four = [vllm(4, json!({}))];
    gate(&four, &loaded(json!({"type_": "users", "users": 4}))).exits(0);
    gate(&four, &loaded(json!({"type_": "throughput", "max_concurrency": 4}))).exits(0);
    let [few, many] = [8, 512].map(|most| loaded(json!({"type_": "throughput", "max_concurrency": most})));
    gate(&few, &many).exits(1);
    let [even, random] = ["constant", "poisson"].map(|kind| loaded(json!({"type_": kind, "rate": 4})));
    gate(&even, &even).exits(0);
    gate(&even, &random).exits(1);
}

#[test]
fn without_a_limit_the_number_of_requests_tells_runs_apart() {
    let runs = |last: u32| {
        [(10, 500), (100, 1000), (1000, last)].map(|(sent, output)| {
            json!({"request_rate": "inf", "num_prompts": sent, "completed": sent, "output_throughput": output})
        })
    };
    gate(&runs(2000), &runs(2000)).exits(0);
    gate(&runs(2000), &runs(1600)).exits(1);
}

#[test]
fn how_requests_arrive_is_part_of_a_load() {
    let phase = |phase: Value| [perf(json!({"input_config": {"phases": [phase]}}))];
    let strategy = |strategy: Value| [guidellm("config", strategy)];
    let alike = [
        (phase(json!({"type": "constant", "rate": 4})), strategy(json!({"type_": "constant", "rate": 4}))),
        (phase(json!({"type": "concurrency"})), strategy(json!({"type_": "synchronous"}))),
    ];
    for (old, new) in alike {
        assert_eq!(document(&old, &new)["verdict"]["compared"], 1, "{}", old[0]);
    }
    let random = phase(json!({"type": "poisson", "rate": 4}));
    let unlike = [
        phase(json!({"type": "constant", "rate": 4})),
        phase(json!({"type": "gamma", "rate": 4, "smoothness": 0.2})),
        phase(json!({"type": "poisson", "rate": 4, "rate_ramp": {"duration": 60}})),
        strategy(json!({"type_": "poisson", "rate": 4, "rampup_duration": 60})),
        strategy(json!({"type_": "poisson", "rate": 4, "max_concurrency": 2})),
    ];
    for new in unlike {
        assert_eq!(document(&random, &new)["verdict"]["compared"], 0, "{}", new[0]);
    }
    let sweep = perf(json!({"input_config": {"subcommand": "analyze"}}));
    let summary = json!({"aiperf_version": "0.13.0", "metadata": {"num_profile_runs": 3}});
    for (file, cause) in [(sweep, "each point's load"), (summary, "several runs")] {
        assert!(gate(&random, &[file]).exits(2).stderr.contains(cause));
    }
}

#[test]
fn ifeval_is_scored_by_its_strict_accuracy() {
    let file = |strict: f64| {
        [
            json!({"results": {"ifeval": {"prompt_level_strict_acc,none": strict, "inst_level_strict_acc,none": 0.86,
            "prompt_level_loose_acc,none": 0.84, "inst_level_loose_acc,none": 0.89}}}),
        ]
    };
    assert_eq!(document(&file(0.8), &file(0.4))["evals"][0]["pp"], -40.0);
}
