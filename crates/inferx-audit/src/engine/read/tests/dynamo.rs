use super::source;
use crate::engine::{Dynamo, Engine, Reach};

const ARGUMENTS: &str = r#"
from sglang.srt.args import Args, Lazy, Starred, Lost, helpers
import sglang.moved
try:
    from sglang.optional import Guarded
except ImportError:
    pass
if TYPE_CHECKING:
    from sglang.types import Hint
def parse(parser):
    from sglang.late import Late
    add_negatable_bool_argument(parser, flag_name="--tokenize")
    legacy = "--old"
    parser.add_argument(legacy, "-o")
"#;

fn dynamo() -> Dynamo {
    let files = [
        ("components/src/dynamo/sglang/__main__.py", "if __name__ == '__main__':\n  from . import args"),
        ("components/src/dynamo/sglang/args.py", ARGUMENTS),
        (
            "components/src/dynamo/sglang/video.py",
            "from sglang.video import Video\nparser.add_argument('--video')",
        ),
        ("components/src/dynamo/sglang/tests/a.py", "import sglang.testing"),
        ("pyproject.toml", "[project.optional-dependencies]\nsglang = ['sglang[diffusion]==0.5.18']"),
    ];
    Dynamo::read(Engine::Sglang, &source(&files)).unwrap()
}

#[test]
fn reads_the_workers_own_options_and_its_pin() {
    assert_eq!(dynamo().options, ["--no-tokenize", "--old", "--tokenize", "-o"]);
    assert_eq!(dynamo().engine_pin.as_deref(), Some("==0.5.18"));
}

#[test]
fn only_unguarded_imports_of_missing_things_are_broken() {
    let arguments = "from ..base import *\nclass Args: pass\n\
                     def __getattr__(name):\n  if name == 'Lazy': return 1\n  raise AttributeError(name)";
    let engine = source(&[
        ("sglang/srt/args/__init__.py", arguments),
        ("sglang/srt/args/helpers.py", ""),
        ("sglang/srt/base.py", "from .args import *\nStarred = 1"),
    ]);
    let broken = dynamo().broken_imports(&engine).unwrap();
    let found: Vec<_> = broken.iter().map(|broken| (broken.to_string(), broken.import.reach)).collect();
    let expected = [
        ("sglang.late", Reach::OnDemand),
        ("sglang.moved", Reach::Startup),
        ("sglang.srt.args.Lost", Reach::Startup),
        ("sglang.video", Reach::OnDemand),
    ];
    assert_eq!(found, expected.map(|(name, reach)| (name.to_owned(), reach)));
    assert_eq!(broken[1].import.origin.to_string(), "dynamo/sglang/args.py:3");
}

#[test]
fn a_dynamo_without_the_backend_is_refused() {
    let error = Dynamo::read(Engine::Vllm, &source(&[("dynamo/sglang/main.py", "")])).unwrap_err();
    assert!(error.to_string().contains("no dynamo.vllm"), "{error}");
}

#[test]
fn an_argument_is_needed_at_start_up_only_if_it_is_always_read() {
    let main = "
async def parse(argv):
    Arguments.add_cli_args(parser)
    parser.add_argument('--own')
    parsed = parser.parse_args(argv)
    check(parsed.always, parsed.own, getattr(parsed, 'optional', None), other.unrelated)
    if parsed.first and parsed.second:
        parsed.branch
    if hasattr(parsed, 'tested'):
        parsed.tested
def serve(config):
    config.server_args.later
";
    let dynamo = Dynamo::read(Engine::Sglang, &source(&[("dynamo/sglang/main.py", main)])).unwrap();
    let reads = dynamo
        .arguments
        .iter()
        .filter(|it| !it.optional)
        .map(|it| (it.name.as_str(), it.reach == Reach::Startup));
    let expected =
        [("always", true), ("branch", false), ("first", true), ("later", false), ("second", false)];
    assert_eq!(reads.collect::<Vec<_>>(), expected);
}
