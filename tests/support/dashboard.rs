//! A stand-in for the dashboard's API. Its rows have the real shape and made-up values.
//!
//! Like the real one it takes display names only, lets a run replace a whole curve, mislabels
//! `disagg` on evals, and gzips whatever the request says. It is stricter about parameters.

use std::{
    collections::BTreeMap,
    io::Write,
    sync::{Arc, Mutex},
};

use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};

use crate::{Reply, Request, Server};

const RUNS: &str = "https://github.com/SemiAnalysisAI/InferenceX/actions/runs";
const PULLS: &str = "https://github.com/SemiAnalysisAI/InferenceX/pull";
const SERIES: [&str; 5] = ["model", "hardware", "framework", "precision", "spec_method"];
/// Keys that the API did not have in June 2026.
const LATER_KEYS: [&str; 6] =
    ["id", "benchmark_type", "offload_mode", "recipe_fingerprint", "curve_date", "curve_workflow_run_id"];

/// A published run.
#[derive(Clone, Debug)]
pub struct Run {
    pub id: u64,
    pub date: String,
    /// The commits that `runConfigs` names: one, as a rule.
    pub heads: Vec<String>,
    /// The commit of its changelog entry.
    pub merged_as: String,
    /// The families that its changelog entry selects.
    pub config_keys: Vec<String>,
    pub pull_request: Option<u64>,
    pub append_only: bool,
    pub dataset: Option<String>,
    /// Benchmark rows. Ids, dates and `run_url` are added where they are missing.
    pub rows: Vec<Value>,
    pub evals: Vec<Value>,
}

#[derive(Default)]
pub struct Published {
    /// Oldest first.
    pub runs: Vec<Run>,
    /// Each model key's display name.
    pub models: BTreeMap<String, String>,
    /// The body of `framework-releases`.
    pub releases: Value,
    /// Whether to answer as in June 2026.
    pub old_shape: bool,
    /// Replies that replace those of a route, such as `workflow-info`.
    pub overrides: BTreeMap<String, Reply>,
}

/// Stops when dropped.
pub struct Dashboard {
    server: Server,
    published: Arc<Mutex<Published>>,
}

impl Run {
    /// A run of `family` at `commit` that measured each point of `jobs`, which is what
    /// `inferx matrix test-config` prints, and scored the evals that they are marked for.
    pub fn new(id: u64, date: &str, commit: &str, family: &str, jobs: &Value) -> Self {
        let jobs = || jobs.as_array().unwrap().iter();
        let evals = jobs().filter(|job| job["run-eval"] == true).map(|job| {
            let concurrency = job["eval-conc"].as_u64().or(concurrencies(job).last().copied());
            eval(&row(job, concurrency.unwrap()), 0.95)
        });
        Self {
            id,
            date: date.into(),
            heads: vec![commit.into()],
            merged_as: commit.into(),
            config_keys: vec![family.replace("sglang-disagg", "mori-sglang")],
            pull_request: Some(1523),
            append_only: false,
            dataset: Some("cc-traces-weka-062126".into()),
            rows: jobs().flat_map(|job| concurrencies(job).into_iter().map(|at| row(job, at))).collect(),
            evals: evals.collect(),
        }
    }

    fn published_rows(&self) -> impl Iterator<Item = Value> {
        self.rows.iter().zip(0..).map(|(row, place)| {
            let url = format!("{RUNS}/{}/attempts/1", self.id);
            merged(&json!({"id": self.result_id(place), "date": self.date, "run_url": url}), row)
        })
    }

    fn result_id(&self, place: u64) -> String {
        (self.id % 1_000_000 * 1000 + place).to_string()
    }
}

fn concurrencies(job: &Value) -> Vec<u64> {
    let listed = job["conc"].as_array().cloned().unwrap_or(vec![job["conc"].clone()]);
    listed.iter().map(|concurrency| concurrency.as_u64().unwrap()).collect()
}

fn merged(base: &Value, over: &Value) -> Value {
    let fields = [base, over].into_iter().flat_map(|object| object.as_object().unwrap().clone());
    Value::Object(fields.collect())
}

fn only(row: &Value, keys: &[&[&str]]) -> Value {
    Value::Object(keys.concat().into_iter().map(|key| (key.to_owned(), row[key].clone())).collect())
}

/// The benchmark row that the dashboard makes of one point of a matrix row.
pub fn row(job: &Value, concurrency: u64) -> Value {
    let text = |key: &str| job[key].as_str().unwrap_or_default();
    let hardware = text("runner").rsplit(':').next().unwrap().split('-').next().unwrap();
    let framework =
        text("framework").replace("sglang-disagg", "mori-sglang").replace("atom-disagg", "mooncake-atom");
    let is_multinode = job.get("prefill").is_some();
    let is_disaggregated = job["decode"]["num-worker"].as_u64() > Some(0);
    let mut row = json!({
        "hardware": hardware, "framework": framework, "model": text("model-prefix"),
        "precision": text("precision"), "spec_method": text("spec-decoding"),
        "disagg": is_disaggregated, "is_multinode": is_multinode,
        "benchmark_type": if job.get("isl").is_some() { "single_turn" } else { "agentic_traces" },
        "offload_mode": if text("kv-offloading") == "dram" { "on" } else { "off" },
        "isl": job["isl"], "osl": job["osl"], "conc": concurrency,
        "image": text("image").replace('#', "/"), "recipe_fingerprint": job["recipe-fingerprint"],
        "metrics": metrics(concurrency), "workers": null,
    });
    for role in ["prefill", "decode"] {
        let workers = job.get(if is_disaggregated { role } else { "prefill" }).unwrap_or(job);
        let size = |key: &str| workers[key].as_u64().unwrap_or(1);
        row[format!("{role}_tp")] = size("tp").into();
        row[format!("{role}_ep")] = size("ep").into();
        row[format!("{role}_dp_attention")] = (workers["dp-attn"] == true).into();
        row[format!("{role}_num_workers")] = workers["num-worker"].as_u64().unwrap_or(0).into();
        let gpus = if is_multinode { size("num-worker") * size("pp") } else { size("ep") };
        row[format!("num_{role}_gpu")] = (size("tp") * gpus).into();
        for key in ["pp", "dcp-size", "pcp-size"] {
            let prefix = if is_multinode { format!("{role}_") } else { String::new() };
            row["metrics"][prefix + &key.replace('-', "_")] = size(key).into();
        }
    }
    row
}

/// Values that rise and fall with concurrency as real ones do.
pub fn metrics(concurrency: u64) -> Value {
    let load = concurrency as f64;
    let (ttft, tpot) = (0.2 + load * 0.01, 0.005 + load * 0.0005);
    let output = load / tpot / 8.0;
    let mut metrics = json!({
        "tput_per_gpu": output * 9.0, "output_tput_per_gpu": output, "input_tput_per_gpu": output * 8.0,
        "std_ttft": 0.1, "power_valid": 1, "spec_algorithm": "eagle",
    });
    for (statistic, factor) in [("mean", 1.0), ("median", 0.95), ("p90", 1.25), ("p99", 1.5)] {
        for (name, seconds) in [("ttft", ttft), ("tpot", tpot), ("itl", tpot), ("e2el", ttft + tpot * 1024.0)]
        {
            metrics[format!("{statistic}_{name}")] = (seconds * factor).into();
        }
        metrics[format!("{statistic}_intvty")] = (1.0 / (tpot * factor)).into();
    }
    metrics
}

/// The gsm8k row for the server of a benchmark row.
pub fn eval(row: &Value, score: f64) -> Value {
    let roles = ["prefill", "decode"]
        .map(|role| ["tp", "ep", "dp_attention", "num_workers"].map(|key| format!("{role}_{key}")));
    let roles: Vec<_> = roles.iter().flatten().map(String::as_str).collect();
    let mut eval = only(row, &[&SERIES, &["is_multinode", "conc"], &roles]);
    match (row["is_multinode"] == true, row["disagg"] == true) {
        (false, _) => eval = merged(&eval, &json!({"prefill_num_workers": 1, "decode_num_workers": 1})),
        (true, false) => eval["decode_num_workers"] = 0.into(),
        (true, true) => {}
    }
    let metrics = json!({"n_eff": 1319, "em_strict": score, "em_strict_se": 0.006, "em_flexible": score});
    merged(&eval, &json!({"disagg": true, "task": "gsm8k", "config_id": 1, "metrics": metrics}))
}

impl Dashboard {
    /// It knows the models `dsr1` and `dsv4`, and has published nothing.
    pub fn start() -> Self {
        let models = [("dsr1", "DeepSeek-R1-0528"), ("dsv4", "DeepSeek-V4-Pro")];
        let published = Arc::new(Mutex::new(Published {
            models: models.map(|(key, name)| (key.into(), name.into())).into(),
            releases: json!({"vllm": null, "sglang": null}),
            ..Published::default()
        }));
        let state = published.clone();
        Self { server: Server::start(move |request| state.lock().unwrap().reply(request)), published }
    }

    pub fn url(&self) -> &str {
        self.server.url()
    }

    /// The `[dashboard]` table of an `inferx.toml` that uses it.
    pub fn settings(&self) -> String {
        format!("[dashboard]\nurl = \"{}\"\n", self.url())
    }

    pub fn publish(&self, run: Run) {
        self.edit(|published| published.runs.push(run));
    }

    pub fn edit(&self, change: impl FnOnce(&mut Published)) {
        change(&mut self.published.lock().unwrap());
    }

    pub fn requests(&self) -> Vec<Request> {
        self.server.requests()
    }
}

fn curve(row: &Value) -> String {
    only(row, &[&SERIES, &["disagg", "isl", "osl"]]).to_string()
}

impl Published {
    fn reply(&self, request: &Request) -> Reply {
        let path = request.url.path();
        let route = path.strip_prefix("/api/v1/").or(path.strip_prefix("/api/")).unwrap_or_default();
        if let Some(reply) = self.overrides.get(route) {
            return reply.clone();
        }
        match self.body(route, request) {
            Ok(body) => {
                let mut zipper = GzEncoder::new(Vec::new(), Compression::fast());
                zipper.write_all(body.to_string().as_bytes()).unwrap();
                let reply =
                    Reply::new(200, zipper.finish().unwrap()).header("Content-Type", "application/json");
                if self.old_shape { reply } else { reply.header("Content-Encoding", "gzip") }
            }
            Err((status, message)) => Reply::json(status, &json!({"error": message})),
        }
    }

    fn body(&self, route: &str, request: &Request) -> Result<Value, (u16, &'static str)> {
        let date =
            || request.query("date").filter(|date| date.len() == 10).ok_or((400, "Invalid date format"));
        let listed = |row: &Value| {
            self.shaped(only(row, &[&SERIES, &["disagg", "isl", "osl", "date", "benchmark_type"]]))
        };
        Ok(match route {
            "availability" => {
                self.runs.iter().flat_map(Run::published_rows).map(|row| listed(&row)).collect()
            }
            "latest-images" => {
                let rows = self.runs.iter().flat_map(Run::published_rows);
                let latest: BTreeMap<_, _> =
                    rows.map(|row| (only(&row, &[&SERIES, &["isl", "osl"]]).to_string(), row)).collect();
                latest.values().map(|row| merged(&listed(row), &only(row, &[&["image"]]))).collect()
            }
            "framework-releases" => self.releases.clone(),
            "openapi.json" => {
                let names: Vec<_> = self.models.values().collect();
                let parameters = json!([{"name": "date"}, {"name": "model", "schema": {"enum": names}}]);
                json!({"paths": {"/api/v1/benchmarks": {"get": {"parameters": parameters}}}})
            }
            "benchmarks" if request.query("exact").as_deref() == Some("true") => {
                let name =
                    request.query("model").filter(|name| self.models.values().any(|known| known == name));
                self.curves(&name.ok_or((400, "Unknown model"))?, &date()?)
            }
            "workflow-info" => self.workflow_info(&date()?),
            "evaluations" if request.url.query().is_none() => self.evaluations(),
            "benchmark-siblings" if !self.old_shape => {
                let id = request.query("id").ok_or((400, "id is required"))?;
                let run = self.runs.iter().find(|run| run.published_rows().any(|row| row["id"] == id));
                let run = run.ok_or((404, "Not found"))?;
                json!({"sku": {"dataset_slug": run.dataset, "github_run_id": run.id}, "siblings": []})
            }
            _ => return Err((404, "Not found")),
        })
    }

    fn shaped(&self, mut row: Value) -> Value {
        if self.old_shape {
            row.as_object_mut().unwrap().retain(|key, _| !LATER_KEYS.contains(&key.as_str()));
        }
        row
    }

    /// The curves whose last run is of `date`.
    fn curves(&self, name: &str, date: &str) -> Value {
        let mut curves: BTreeMap<String, (&Run, Vec<Value>)> = BTreeMap::new();
        let is_named =
            |row: &Value| self.models.get(row["model"].as_str().unwrap()).is_some_and(|it| it == name);
        let of_model = self.runs.iter().filter(|run| run.rows.iter().any(is_named));
        for run in of_model.filter(|run| run.date.as_str() <= date) {
            for row in run.published_rows() {
                let (last, rows) = curves.entry(curve(&row)).or_insert((run, Vec::new()));
                if last.id != run.id && !run.append_only {
                    rows.clear();
                }
                *last = run;
                rows.push(row);
            }
        }
        let snapshot = json!({"curve_date": date, "curve_workflow_run_id": "2401", "added_later": [1]});
        let rows = curves.into_values().filter(|(last, _)| last.date == date).flat_map(|(_, rows)| rows);
        rows.filter(is_named).map(|row| self.shaped(merged(&row, &snapshot))).collect()
    }

    fn workflow_info(&self, date: &str) -> Value {
        let runs = || self.runs.iter().filter(|run| run.date == date);
        let listed = runs().map(|run| {
            json!({"github_run_id": run.id.to_string(), "name": "Run Sweep", "conclusion": "success",
                   "run_attempt": 1, "html_url": format!("{RUNS}/{}", run.id), "date": date})
        });
        let changelogs = runs().map(|run| {
            json!({"workflow_run_id": run.id.to_string(), "date": date, "head_ref": run.merged_as,
                   "config_keys": run.config_keys, "description": "Measure it", "append_only": run.append_only,
                   "pr_link": run.pull_request.map(|number| format!("{PULLS}/{number}"))})
        });
        let heads = runs().flat_map(|run| {
            run.heads.iter().map(|head| json!({"github_run_id": run.id.to_string(), "head_sha": head}))
        });
        let mut info = json!({"runs": Value::from_iter(listed), "changelogs": Value::from_iter(changelogs), "configs": []});
        if !self.old_shape {
            info["runConfigs"] = heads.collect();
        }
        info
    }

    fn evaluations(&self) -> Value {
        let of_run = |run: &Run| -> Vec<Value> {
            let url = format!("{RUNS}/{}", run.id);
            let origin = |place| json!({"id": run.result_id(place), "date": run.date, "run_url": url});
            run.evals.iter().zip(0..).map(|(eval, place)| merged(&origin(place), eval)).collect()
        };
        self.runs.iter().rev().flat_map(of_run).collect()
    }
}
