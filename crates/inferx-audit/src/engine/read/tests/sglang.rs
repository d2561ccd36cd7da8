use super::{flag, source};
use crate::engine::{Arity, Choices, DeprecationKind, Engine, ReadError, Reading, Retirement, Surface};

const TABLE: &str = "class Envs:\n  SGLANG_A = EnvBool(False)";

fn read(arguments: &str, table: &str, more: &[(&str, &str)]) -> Result<Surface, ReadError> {
    let files = [("sglang/srt/server_args.py", arguments), ("sglang/srt/environ.py", table)];
    Surface::read(Engine::Sglang, &source(&[&files, more].concat()))
}

fn registering(lines: &str) -> String {
    format!(
        "class ServerArgs:\n @staticmethod\n def add_cli_args(parser):\n  parser.add_argument('--model-path')\n{lines}"
    )
}

#[test]
fn annotated_fields_become_flags() {
    let fields = r#"
import argparse
from typing import Annotated as A, List, Literal, Optional
from sglang.srt.meta import Arg, Option
class Graphs:
    sizes: A[Optional[List[int]], "Sizes."] = None
    mode: A[Literal["on", "off"], Arg(aliases=["--m"], cli_name="--graph-mode")] = "on"
    fuse: A[bool, Option(action=argparse.BooleanOptionalAction)] = True
    hidden: A[int, Arg(no_cli=True)] = 0
    plain: int = 0
"#;
    let arguments = r#"
from typing import Annotated
from .groups import Graphs
from .meta import from_fields
class ServerArgs:
    model_path: Annotated[str, "The model."]
    quiet: Annotated[bool | None, "Deprecated. Use --mute instead."] = None
    @staticmethod
    def add_cli_args(parser):
        from_fields(parser, ServerArgs)
GROUPS = [Graphs]
REMOVED_CHOICES = {"mode": {"auto": "on"}}
ServerArgs = rebuild(ServerArgs, GROUPS)
"#;
    let meta = "class Arg: pass\nclass Option:\n help: str\ndef from_fields(parser, cls): pass";
    let surface =
        read(arguments, TABLE, &[("sglang/srt/groups.py", fields), ("sglang/srt/meta.py", meta)]).unwrap();

    let names: Vec<_> = surface.flags.iter().map(|flag| flag.options.join(" ")).collect();
    assert_eq!(
        names,
        ["--model-path", "--quiet", "--sizes", "--graph-mode --m", "--fuse --no-fuse", "--help -h"]
    );
    assert_eq!(flag(&surface, "--sizes").arity, Arity::OneOrMore);
    let (quiet, mode) = (flag(&surface, "--quiet"), flag(&surface, "--graph-mode"));
    assert_eq!((quiet.arity, quiet.replacement().as_deref()), (Arity::Zero, Some("--mute")));
    assert_eq!((mode.dest().as_str(), mode.default.as_deref()), ("mode", Some("on")));
    assert_eq!((mode.accepts("off"), mode.accepts("OFF")), (Some(true), Some(false)));
    assert_eq!(mode.removed_choices["auto"], "on");
    assert_eq!(mode.origin.to_string(), "sglang/srt/groups.py:7");
}

#[test]
fn an_action_is_known_by_what_it_does() {
    let arguments = registering(
        r#"
  parser.add_argument("--old", action=Moved, dest="new", new_flag="--new")
  parser.add_argument("--off", action=Fixed, dest="mode", value="disabled")
  parser.add_argument("--idle", action=Stop)
  parser.add_argument("--picky", action=Picky, choices=registry())
  for name, advice in GONE.items():
    parser.add_argument(name, action=Stop, nargs="?", why=f"{name} is gone; {advice}")
GONE = {
  "--gone": "use " "--new <N>",
}
class Moved:
  def __call__(self, parser, namespace, values, option=None):
    log.warning(f"{option} is deprecated")
    setattr(namespace, self.dest, values)
class Fixed:
  def __init__(self, options, dest, value=None, **more):
    super().__init__(options, dest, nargs=0, **more)
  def __call__(self, parser, namespace, values, option=None):
    log.warning("deprecated")
    setattr(namespace, self.dest, self.value)
class Stop:
  def __init__(self, options, dest, why=None, nargs=0): pass
  def __call__(self, parser, namespace, values, option=None):
    if self.why is not None:
      parser.error(self.why)
    log.warning("this has no effect")
class Picky:
  def __call__(self, parser, namespace, values, option=None):
    if values != "good":
      parser.error("bad")
"#,
    );
    let surface = read(&arguments, TABLE, &[]).unwrap();
    let kind = |option| flag(&surface, option).deprecation.clone().map(|deprecation| deprecation.kind);
    assert_eq!(kind("--old"), Some(DeprecationKind::Alias));
    assert_eq!(kind("--off"), Some(DeprecationKind::Constant("disabled".to_owned())));
    assert_eq!(kind("--idle"), Some(DeprecationKind::Ignored));
    assert!(!flag(&surface, "--off").takes_value() && !flag(&surface, "--idle").takes_value());
    let (gone, picky) = (flag(&surface, "--gone"), flag(&surface, "--picky"));
    assert_eq!(gone.rejection.as_deref(), Some("--gone is gone; use --new <N>"));
    assert_eq!((gone.replacement().as_deref(), gone.origin.line), (Some("--new <N>"), 13));
    assert_eq!((&picky.rejection, &picky.choices), (&None, &Choices::Unknown));
}

#[test]
fn a_layout_that_hides_flags_is_refused() {
    for (arguments, cause) in [
        (registering("").replace("ServerArgs", "ServerArgs(Moved)"), "a base of `ServerArgs`"),
        ("class ServerArgs: pass".to_owned(), "has no `ServerArgs.add_cli_args`"),
        (registering("").replace("--model-path", "--port"), "--model-path is not among"),
        (registering("  plugins.register(parser)"), "server_args.py:5 hands the parser to `register`"),
        (
            registering("  for name in discover():\n   parser.add_argument(name)"),
            "name at sglang/srt/server_args.py:6",
        ),
        (registering("  parser.add_argument('--a', **derive())"), "settings that cannot be worked out"),
        (registering("  fields(parser, ServerArgs)\ndef fields(parser, cls): pass"), "finds no flag"),
    ] {
        let error = read(&arguments, TABLE, &[]).unwrap_err();
        assert!(matches!(&error, ReadError::Layout(text) if text.contains(cause)), "{error}");
    }
    assert!(read(&registering(""), "", &[]).unwrap_err().to_string().contains("declares no variable"));
}

#[test]
fn variables_are_live_retired_or_dead() {
    let table = r#"
import os, warnings
class Envs:
    SGLANG_USED = EnvInt(4)
    SGLANG_IDLE = EnvBool(False)
    SGLANG_LEVEL_A = EnvBool(False)
    SGLANG_NEW = Alias(1, deprecated_name="SGLANG_OLD")
class Alias: pass
from fields import EnvInt
def move(new, old, convert=None):
    if old not in os.environ:
        return
    warnings.warn(f"{old} is deprecated")
    if new is not None:
        os.environ[new] = convert(os.environ[old]) if convert else os.environ[old]
def seconds(text): return str(float(text) / 1000)
move("SGLANG_USED", "SGLANG_MOVED")
move("SGLANG_USED", "SGLANG_MS", seconds)
move(None, "SGLANG_DROPPED")
REMOVED_ENVS = {"SGLANG_FATAL": "pass --fast"}
"#;
    let code = r#"
size = envs.SGLANG_USED.get()
# envs.SGLANG_IDLE is not read here
getattr(envs, f"SGLANG_LEVEL_{part}")
"#;
    let checks = r#"
direct = os.getenv("SGLANG_DIRECT")
os.environ["SGLANG_WRITTEN"] = "1"
if os.getenv("SGLANG_NOTICE") is not None:
    log.warning("SGLANG_NOTICE has been " "removed")
if "SGLANG_STOP" in os.environ:
    raise ValueError("SGLANG_STOP is no longer supported")
for name in os.environ:
    if name.startswith("SGL_") and declared(name):
        raise ValueError(name)
"#;
    let files = [
        ("sglang/srt/code.py", code),
        ("sglang/srt/checks.py", checks),
        ("sglang/kernels/a.cuh", "getenv(\"SGLANG_NATIVE\");"),
        ("sglang/test/a.py", "envs.SGLANG_IDLE.get()"),
    ];
    let surface = read(&registering(""), table, &files).unwrap();
    let variable = |name| surface.variable(name).unwrap().into_owned();

    let live = surface.variables.iter().filter(|variable| variable.has_effect());
    let live: Vec<_> = live.map(|variable| &variable.name["SGLANG_".len()..]).collect();
    assert_eq!(live, ["DIRECT", "LEVEL_A", "MOVED", "MS", "NATIVE", "OLD", "USED"]);
    assert_eq!(variable("SGLANG_USED").default.as_deref(), Some("4"));
    assert_eq!(variable("SGLANG_IDLE").reading, Reading::Unused);
    assert_eq!(surface.variable("SGLANG_WRITTEN"), None);
    for (name, retirement) in [
        ("SGLANG_OLD", Retirement::Alias("SGLANG_NEW".into())),
        ("SGLANG_MOVED", Retirement::Alias("SGLANG_USED".into())),
        ("SGLANG_MS", Retirement::Converted("SGLANG_USED".into())),
        ("SGLANG_DROPPED", Retirement::Warned("SGLANG_DROPPED is deprecated".into())),
        ("SGLANG_NOTICE", Retirement::Warned("SGLANG_NOTICE has been removed".into())),
        ("SGLANG_FATAL", Retirement::Rejected("pass --fast".into())),
        ("SGLANG_STOP", Retirement::Rejected("SGLANG_STOP is no longer supported".into())),
        ("SGL_USED", Retirement::Rejected("use SGLANG_USED".into())),
    ] {
        assert_eq!(variable(name).retirement, Some(retirement), "{name}");
    }
}

#[test]
fn a_checkout_gives_what_its_wheel_gives() {
    let arguments = registering("");
    let model = "class A: pass\nclass B: pass\nEntryClass = [\n  A,\n]\nEntryClass.append(B)";
    let code = [
        ("sglang/srt/server_args.py", &*arguments),
        ("sglang/srt/environ.py", TABLE),
        ("sglang/srt/models/a.py", model),
    ];
    let metadata = "Version: 1.0\nRequires-Dist: Flash_Infer[cu13]==0.6\nRequires-Dist: kernels<2,>=1\n\
                    Requires-Dist: numpy\nRequires-Dist: pytest>8; extra == \"test\"\n\nRequires-Dist: prose==1";
    let project = "[project]\nversion = '1.0'\ndependencies = ['flash-infer[cu13] == 0.6', 'kernels>=1, <2', 'numpy']\n\
                   optional-dependencies.test = ['pytest>8']";
    let (mut wheel, mut checkout) = (
        source(&[("sglang-1.0.dist-info/METADATA", metadata)]),
        source(&[("python/pyproject.toml", project)]),
    );
    wheel.extend(source(&code));
    checkout.extend(code.map(|(path, text)| (format!("python/{path}"), text.to_owned())));

    let surface = Surface::read(Engine::Sglang, &wheel).unwrap();
    assert_eq!(surface, Surface::read(Engine::Sglang, &checkout).unwrap());
    assert_eq!(surface.pins, source(&[("flash-infer", "==0.6"), ("kernels", ">=1,<2")]));
    assert_eq!(Vec::from_iter(surface.architectures), ["A", "B"]);
}
