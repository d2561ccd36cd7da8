//! `inferx rehearse`.

pub(super) mod text;

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use clap::{
    ArgGroup, Args, Subcommand,
    builder::{PossibleValuesParser, TypedValueParser},
};
use indicatif::{ProgressBar, ProgressStyle};
use inferx_adapters::rehearsal::Installation;
use inferx_app::{
    Context,
    input::read_text,
    wiring::{
        self,
        deploy::{Inputs, MAX_BYTES, STDIN},
    },
};
use inferx_audit::{
    check::Checker,
    deploy::Reading,
    engine::Engine,
    family::{Auditor, Upgrade},
};
use inferx_config::{
    edit,
    repo::{Family, Repository},
    shell::Given,
};
use inferx_registry::{Catalog, ImageRef, in_parallel};
use inferx_rehearsal::{Case, Gpu, Rehearser, Release, Summary};

use crate::{
    commands::target_image,
    exit::{Exit, Failure, Result},
    output::{self, Format, FormatArg},
};

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Let the real engine judge launch commands without a GPU, and show which of its settings change
    #[command(after_help = "Examples:\n  \
                            inferx rehearse --setup\n  \
                            inferx rehearse dsr1-fp8-h200-sglang --to lmsysorg/sglang:v1.0.1-cu130\n  \
                            inferx rehearse --file serve.sh --to vllm/vllm-openai:v0.35.0 --gpu h200 --set TP=8")]
    Rehearse(Arguments),
}

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("subject").required(true))]
pub(crate) struct Arguments {
    /// Family keys or globs
    #[arg(value_name = "FAMILY", group = "subject")]
    families: Vec<String>,
    /// Rehearse every family that can run a target
    #[arg(long, group = "subject")]
    all: bool,
    /// Rehearse the commands in this script, compose file, Dockerfile or manifest, or in a folder of them
    #[arg(long = "file", value_name = "PATH", num_args = 1.., group = "subject", requires = "gpu")]
    files: Vec<PathBuf>,
    /// Build the Python environment in the cache; with --to, get that engine ready too
    #[arg(long, group = "subject")]
    setup: bool,
    /// The target image; of several, a family takes the first that it can run
    #[arg(long, value_name = "IMAGE", value_parser = target_image, required_unless_present = "setup")]
    to: Vec<ImageRef>,
    /// The image to compare with [default: the one that the family or the file names]
    #[arg(long, value_name = "IMAGE", conflicts_with = "setup")]
    from: Option<ImageRef>,
    /// With --file, the GPU to fake
    #[arg(long, value_name = "NAME", value_parser = gpu(), ignore_case = true, conflicts_with_all = NOT_FILES)]
    gpu: Option<&'static Gpu>,
    /// With --file, the value of a variable that a script takes from its caller
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment, conflicts_with_all = NOT_FILES)]
    set: Vec<(String, String)>,
    /// Take model configs from DIR/OWNER/NAME alone [default: from the Hugging Face Hub, without weights]
    #[arg(long, value_name = "DIR")]
    models: Option<PathBuf>,
    /// Take the engines from the wheels in DIR alone
    #[arg(long, value_name = "DIR")]
    wheels: Option<PathBuf>,
    /// Print every setting that changes, and not only those known to bear on speed or accuracy
    #[arg(long)]
    details: bool,
    #[command(flatten)]
    format: FormatArg,
}

const NOT_FILES: [&str; 3] = ["families", "all", "setup"];

fn gpu() -> impl TypedValueParser<Value = &'static Gpu> {
    PossibleValuesParser::new(Gpu::ALL.iter().map(|it| it.name))
        .try_map(|name| Gpu::named(&name).ok_or("unknown"))
}

fn assignment(text: &str) -> std::result::Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result {
        let Self::Rehearse(args) = self;
        let catalog = context.settings()?.images.catalog()?;
        let release = |image| Release::of(image, &catalog).map(|(it, _)| it).map_err(Failure::bad_input);
        let releases = args.to.iter().map(release).collect::<Result<Vec<_>>>()?;
        let open = || wiring::rehearsal::open(context, args.wheels.as_deref(), args.models.as_deref());
        if args.setup {
            set_up(&wiring::rehearsal::installation(context)?)?;
            let sandbox = open()?;
            sandbox.check_isolation()?;
            releases.iter().try_for_each(|release| sandbox.prepare(release))?;
            match args.format.format {
                Format::Json => output::json(&serde_json::json!({"ready": true}))?,
                Format::Text => {
                    output::print("Rehearsal is set up. `plan` and `refresh` use it from now on.\n")?
                }
            }
            return Ok(Exit::Done);
        }
        let sandbox = open()?;
        let (engines, policy) =
            (wiring::engines::open(context, args.wheels.as_deref())?, context.settings()?.audit_policy()?);
        let history = args.wheels.is_none().then(|| wiring::registry::upstream(context)).transpose()?;
        let cases = match args.gpu {
            Some(gpu) => args.file_cases(gpu, &catalog)?,
            None => {
                let repo = wiring::repo::load(context)?;
                let auditor = history
                    .as_deref()
                    .into_iter()
                    .fold(Auditor::new(&repo, &*engines, &policy), Auditor::with_upstream);
                args.family_cases(&repo, &auditor, &catalog)?
            }
        };
        let checker =
            history.as_deref().into_iter().fold(Checker::new(&*engines, &policy), Checker::with_upstream);
        let rehearsed = Rehearser::new(&sandbox, &catalog).with_checker(&checker).rehearse(cases);
        match args.format.format {
            Format::Json => output::json(&inferx_app::json::rehearsal(&rehearsed))?,
            Format::Text => output::print(text::report(&rehearsed, args.details))?,
        }
        Ok(match Summary::of(&rehearsed).counts() {
            [_, 0, 0] => Exit::Done,
            [_, 0, _] => Exit::NoAnswer,
            _ => Exit::No,
        })
    }
}

fn set_up(installation: &Installation) -> Result<()> {
    if installation.is_ready() {
        return Ok(());
    }
    output::note(installation.downloads()?);
    let style = ProgressStyle::with_template("{spinner} {bar:20} {pos}/{len} {msg} ({elapsed})");
    let bar = ProgressBar::new(Installation::STEPS)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    bar.enable_steady_tick(Duration::from_millis(100));
    let done = installation.set_up(&|step| {
        bar.inc(u64::from(!bar.message().is_empty()));
        bar.set_message(step.to_owned());
        if bar.is_hidden() {
            output::note(format_args!("Installing: {step}"));
        }
    });
    bar.finish_and_clear();
    Ok(done?)
}

impl Arguments {
    /// The targets that hold this engine.
    fn targets<'a>(
        &'a self,
        engine: Option<Engine>,
        catalog: &'a Catalog,
    ) -> impl Iterator<Item = &'a ImageRef> {
        self.to
            .iter()
            .filter(move |it| Release::of(it, catalog).is_ok_and(|(it, _)| Some(it.engine) == engine))
    }

    fn file_cases(&self, gpu: &'static Gpu, catalog: &Catalog) -> Result<Vec<Case>> {
        let stdin =
            self.files.iter().any(|it| it == Path::new("-")).then(|| read_text(io::stdin(), MAX_BYTES));
        let stdin =
            stdin.transpose().map_err(|error| Failure::bad_input(format_args!("{STDIN}: {error}")))?;
        let inputs = Arc::new(Inputs::open(&self.files, stdin)?);
        let (named, folders) = inputs.paths();
        let paths =
            Vec::from_iter(named.iter().cloned().chain(folders.into_iter().flat_map(|(_, files)| files)));
        let reading = Reading::given(inputs, &paths, Given::some(self.set.clone()));
        let target = |engine| self.targets(engine, catalog).next().unwrap_or(&self.to[0]).clone();
        let cases = Case::of_files(&reading, &named, gpu, self.from.as_ref(), target);
        if cases.is_empty() {
            return Err(Failure::bad_input("no command that starts an engine was found"));
        }
        Ok(cases)
    }

    /// The commands as a refresh would launch them, with the audit's proven migrations.
    fn family_cases(&self, repo: &Repository, auditor: &Auditor<'_>, catalog: &Catalog) -> Result<Vec<Case>> {
        let target = |family: &Family| {
            self.targets(Engine::named(family.framework()), catalog)
                .find(|it| edit::misfit(family, it).is_none())
        };
        let families = if self.all {
            repo.families().iter().collect()
        } else {
            wiring::repo::families(repo, &self.families)?
        };
        let (moves, others): (Vec<_>, Vec<_>) =
            families.into_iter().map(|it| (it, target(it))).partition(|(_, to)| to.is_some());
        let named = others.iter().find(|(family, _)| self.families.iter().any(|name| name == family.name()));
        if let Some((family, _)) = named.or(others.first().filter(|_| moves.is_empty())) {
            let why = edit::misfit(family, &self.to[0]).map(|it| it.to_string());
            return Err(Failure::bad_input(
                why.unwrap_or_else(|| format!("{} cannot run {}", family.name(), self.to[0])),
            ));
        }
        if !others.is_empty() {
            output::note(format_args!(
                "note: families on other engines or GPUs, which are skipped: {}",
                others.len()
            ));
        }
        let moves = Vec::from_iter(moves.into_iter().filter_map(|(family, to)| Some((family, to?))));
        let upgrades = Vec::from_iter(moves.iter().map(|&(family, to)| (family, Upgrade::to(to.clone()))));
        let survey = auditor.audit_all(&upgrades);
        let migrated = survey.audits.iter().filter(|it| !it.migrations().is_empty()).count();
        if migrated > 0 {
            output::note(format_args!(
                "note: families that are rehearsed with the migrations of `inferx audit`: {migrated}"
            ));
        }
        let after = repo.with_changes(&survey.changes.then(survey.unfinished)).map_err(Failure::bad_input)?;
        let mut cases = Vec::new();
        for own in in_parallel(2, &moves, |(family, to)| Case::of_family(family, repo, &after, to)) {
            cases.extend(own?);
        }
        if let Some(from) = &self.from {
            cases.iter_mut().filter_map(|it| it.old.as_mut()).for_each(|(_, image)| image.clone_from(from));
        }
        if cases.is_empty() {
            return Err(Failure::bad_input("there is no family to rehearse"));
        }
        Ok(cases)
    }
}
