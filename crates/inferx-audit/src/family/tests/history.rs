//! A stand-in for the engines' source: four releases with one example of each kind of change.

use std::sync::Arc;

use inferx_registry::{PortError, PortErrorKind};

use crate::engine::*;

pub(super) const JULY: &str = "41882ae9b07232eed4850fb1daf8c958abb2556a";
pub(super) const SEPTEMBER: &str = "b1c5147f6c9eb036d98e0e25e2a980375f491e78";
const RELEASES: [&str; 4] = ["0.5.12", "0.5.19", "0.5.21", "1.0.1"];
/// Each Dynamo, the engine that it asks for, and what it imports.
const DYNAMOS: [(&str, &str, &str); 7] = [
    ("1.2.1", "0.5.12", "sglang.until_0_5_12"),
    ("1.5.0.dev20260820", "0.5.17", "sglang.always"),
    ("1.5.0.dev20260904", "0.5.18", "sglang.until_0_5_21"),
    ("1.6.0", "1.0.0", "sglang.always"),
    ("1.7.0", "1.0.1", "sglang.always"),
    (JULY, "0.5.15", "sglang.until_0_5_12"),
    (SEPTEMBER, "0.5.18", "sglang.until_0_5_21"),
];

#[derive(Default)]
pub(super) struct History {
    pub(super) unavailable: Option<&'static str>,
    pub(super) lacks_commits: bool,
}

fn origin() -> Origin {
    Origin::new("sglang/args.py", 1)
}

fn flag(options: &str, change: impl FnOnce(&mut Flag)) -> Flag {
    let mut flag = Flag::new(options.split(' '), origin());
    change(&mut flag);
    flag
}

fn valued(options: &str) -> Flag {
    flag(options, |_| {})
}

fn switch(option: &str) -> Flag {
    flag(option, |it| it.arity = Arity::Zero)
}

fn deprecated(mut flag: Flag, kind: DeprecationKind, dest: &str) -> Flag {
    flag.deprecation = Some(Deprecation::new(kind, None));
    flag.with_dest(dest)
}

fn flags(age: usize) -> Vec<Flag> {
    let backends =
        [&["fast", "old", "marlin"][..], &["fast", "old"], &["fast", "old"], &["fast", "new"]][age];
    let mut flags = vec![
        valued("--tp-size"),
        valued("--dp-size --data-parallel-size"),
        flag("--page-size", |it| it.default = Some(if age == 0 { "1" } else { "64" }.into())),
        flag("--backend", |it| {
            it.choices = Choices::Only(backends.iter().map(|it| it.to_string()).collect());
            it.removed_choices.extend((age == 3).then(|| ("old".into(), "new".into())));
        }),
        switch(if age == 0 { "--log-all" } else { "--log-allocations" }),
    ];
    flags.extend(["--enable-dp-attention", "--disable-cuda-graph"].map(|name| {
        let mut flag = switch(name);
        flag.rejection = (age == 3).then(|| "removed".into());
        flag
    }));
    let old = [valued("--cuda-graph-max-bs"), switch("--disable-piecewise"), switch("--round-robin")];
    let hints = [
        (DeprecationKind::Alias, "cuda_graph_max_bs_decode"),
        (DeprecationKind::Constant("disabled".into()), "graph_prefill"),
        (DeprecationKind::Ignored, "round_robin"),
    ];
    match age {
        0 => flags.extend(old),
        1 => {
            flags.extend(old.into_iter().zip(hints).map(|(flag, (kind, dest))| deprecated(flag, kind, dest)))
        }
        _ => {}
    }
    if age > 0 {
        let valued_ones = [
            "--cuda-graph-max-bs-decode",
            "--cuda-graph-max-bs-prefill",
            "--graph-prefill",
            "--attn-dp-size",
        ];
        flags.extend(valued_ones.map(valued));
        flags.extend(
            ["--enable-w4a4-mxfp4-megamoe", "--disable-decode-cuda-graph", "--disable-prefill-cuda-graph"]
                .map(switch),
        );
    }
    flags.extend((age > 1).then(|| switch("--newest-switch")));
    flags
}

fn variables(age: usize) -> Vec<Variable> {
    let live = |name: &str| Variable {
        default: Some("False".into()),
        ..Variable::new(name, Reading::Declared, origin())
    };
    let retired =
        |name: &str, how| Variable { retirement: Some(how), ..Variable::new(name, Reading::Never, origin()) };
    let megamoe = ["SGLANG_OPT_DEEPGEMM_MEGA_MOE_USE_FP4_ACTS", "SGLANG_OPT_DEEPGEMM_MEGA_MOE_USE_MXF4_KIND"];
    match age {
        0 => megamoe.into_iter().chain(["SGLANG_FAST", "SGLANG_OLD"]).map(live).collect(),
        1 => vec![
            live("SGLANG_FAST"),
            live("SGLANG_NEW"),
            retired("SGLANG_OLD", Retirement::Alias("SGLANG_NEW".into())),
        ],
        2 => vec![live("SGLANG_NEW")],
        _ => vec![live("SGLANG_NEW"), retired("SGLANG_NEVER", Retirement::Rejected("unset it".into()))],
    }
}

fn missing(revision: &Revision) -> PortError {
    PortError::new(PortErrorKind::NotFound, "engines", format!("no source for {revision}"))
}

impl Engines for History {
    fn releases(&self, _: Engine) -> Result<Vec<Version>, PortError> {
        Ok(RELEASES.iter().map(|it| it.parse().unwrap()).collect())
    }

    fn surface(&self, engine: Engine, revision: &Revision) -> Result<Arc<Surface>, PortError> {
        let age =
            RELEASES.iter().position(|it| *it == revision.to_string()).ok_or_else(|| missing(revision))?;
        if self.unavailable == Some(RELEASES[age]) {
            return Err(PortError::new(PortErrorKind::Unavailable, "engines", "timed out"));
        }
        let pins = [("torch", if age == 0 { "==2.11.0" } else { "==2.13.0" }), ("tqdm", RELEASES[age])];
        let mut surface = Surface::new(engine, flags(age), variables(age));
        surface.pins = pins.map(|(name, pin)| (name.into(), pin.into())).into();
        surface.architectures = ["DeepseekV3ForCausalLM".into()].into();
        Ok(Arc::new(surface))
    }

    fn dynamo_releases(&self) -> Result<Vec<Version>, PortError> {
        Ok(DYNAMOS.iter().filter_map(|(name, ..)| name.parse().ok()).collect())
    }

    fn dynamo(&self, engine: Engine, revision: &Revision) -> Result<Arc<Dynamo>, PortError> {
        let found = DYNAMOS.iter().find(|(name, ..)| *name == revision.to_string());
        let is_hidden = self.lacks_commits && matches!(revision, Revision::Commit(_));
        let (_, pin, module) = found.filter(|_| !is_hidden).ok_or_else(|| missing(revision))?;
        let dynamo = Dynamo::new(engine, vec![Import::new(*module, None, origin())]);
        Ok(Arc::new(Dynamo {
            engine_pin: Some(format!("=={pin}")),
            options: vec!["--endpoint".into()],
            ..dynamo
        }))
    }

    fn broken_imports(
        &self,
        engine: Engine,
        at: &Revision,
        dynamo: &Revision,
    ) -> Result<Vec<BrokenImport>, PortError> {
        let last = |import: &Import| {
            Some(Revision::Release(import.module.split_once("until_")?.1.replace('_', ".").parse().ok()?))
        };
        let imports = self.dynamo(engine, dynamo)?.imports.clone().into_iter();
        let gone = imports.filter(|import| last(import).is_some_and(|last| last < *at));
        Ok(gone.map(|import| BrokenImport::new(import, Missing::Module)).collect())
    }
}
