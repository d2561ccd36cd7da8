//! Findings as plain text, in English and in Simplified Chinese. `Display` gives the English.

use std::fmt;

use super::{
    Advice, Basis, Citation, Doubt, Fidelity, Finding, Kind, Migration, Obstacle, Omission, Proof, Remedy,
    Verdict,
};

/// A language of pull requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Language {
    /// English.
    English,
    /// Simplified Chinese.
    Chinese,
}

/// Plain text in either language. Names and the engine's own messages stay as they are.
pub trait Wording {
    /// The text.
    fn say(&self, language: Language) -> String;
}

/// Words a type by a table. A row has a pattern, the English, the Chinese, and the values that they name.
macro_rules! wording {
    ($type:ty, |$it:ident, $language:ident| $matched:expr;
     $($pattern:pat $(if $guard:expr)? => $en:literal, $zh:literal $(, $name:ident = $value:expr)*;)*) => {
        impl Wording for $type {
            fn say(&self, $language: Language) -> String {
                let $it = self;
                match $matched {
                    $($pattern $(if $guard)? => match $language {
                        Language::English => format!($en $(, $name = $value)*),
                        Language::Chinese => format!($zh $(, $name = $value)*),
                    })*
                }
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.say(Language::English))
            }
        }
    };
}

impl Language {
    fn join(self, names: &[String], [en, zh]: [&str; 2]) -> String {
        names.join(if self == Self::English { en } else { zh })
    }
}

const AND: [&str; 2] = [", ", "、"];
const OR: [&str; 2] = [" or ", " 或 "];

fn visible(value: &str) -> &str {
    if value.is_empty() { "\"\"" } else { value }
}

wording! { Finding, |it, language| (&it.kind, &it.subject);
    (Kind::Removed, flag) => "the target has no flag {flag}", "目标版本没有参数 {flag}";
    (Kind::Ambiguous(options), flag) => "{flag} is ambiguous: it could be {options}",
        "{flag} 有歧义：可能是 {options}", options = language.join(options, OR);
    (Kind::Rejected(message), name) => "the target refuses {name}: {message}", "目标版本拒绝 {name}：{message}";
    (Kind::LostChoice(value), flag) => "{flag} {value} is not a choice in the target",
        "目标版本的 {flag} 不接受取值 {value}", value = visible(value);
    (Kind::LostName(value), flag) => "{flag} {value} is no longer registered in the target",
        "目标版本不再为 {flag} 注册 {value}";
    (Kind::WrongValue(value), name) => "{name} does not take the value {value} in the target",
        "目标版本的 {name} 不接受取值 {value}", value = visible(value);
    (Kind::FallsBack { value, instead: Some(other) }, name) => "the target takes {name} {value}, and runs {other} instead",
        "目标版本接受 {name} {value}，但实际使用 {other}";
    (Kind::FallsBack { value, .. }, name) => "the target takes {name} {value}, and ignores it",
        "目标版本接受 {name} {value}，但将其忽略";
    (Kind::ServerOnly, flag) => "Dynamo's worker does not take {flag}, which belongs to the engine's own server",
        "Dynamo 的 worker 不接受 {flag}，该参数仅属于引擎自带的服务端";
    (Kind::LauncherFlag, flag) => "the target has no flag {flag}, which srt-slurm adds in its present releases",
        "目标版本没有参数 {flag}，而当前版本的 srt-slurm 会自行添加它";
    (Kind::MissingModule, name) => "the target has no module {name}", "目标版本没有模块 {name}";
    (Kind::DroppedDependency, name) => "the target no longer requires {name}, so its image may lack it",
        "目标版本不再依赖 {name}，镜像中可能没有它";
    (Kind::WrongArity, flag) => "{flag} takes another number of values in the target",
        "{flag} 的取值个数不符合目标版本的要求";
    (Kind::StrayWord, word) => "{word} is neither the model nor the value of a flag",
        "{word} 既不是模型，也不是任何参数的取值";
    (Kind::CutOff, flag) => "{flag} starts a command of its own, so the server does not get it",
        "{flag} 成了一条独立的命令，服务端不会收到它";
    (Kind::ChangedMeaning(option), flag) => "{flag} now abbreviates {option}, which is another flag",
        "{flag} 现在是另一个参数 {option} 的缩写";
    (Kind::UndeclaredKey(class), key) => "{class} has no key {key}", "{class} 没有配置项 {key}";
    (Kind::DeadVariable, name) => "the target no longer reads {name}", "目标版本不再读取 {name}";
    (Kind::AlreadyDead, name) => "{name} has no effect on the engine, and had none before",
        "{name} 对引擎无效，此前也已无效";
    (Kind::Deprecated, name) => "{name} is deprecated, but still accepted", "{name} 已弃用，但仍可使用";
    (Kind::ChangedDefault { old, new }, name) => "the default of {name} changes from {old} to {new}",
        "{name} 的默认值由 {old} 变为 {new}";
    (Kind::Unknown(Doubt::Broken), why) => "cannot check the launch: {why}", "无法检查启动过程：{why}";
    (Kind::Unknown(why), name) => "cannot check {name}: {why}", "无法检查 {name}：{why}", why = why.say(language);
    (Kind::DynamoImports(names), pin) => "Dynamo {pin} imports {names}, which the target lacks",
        "Dynamo {pin} 导入了目标版本中不存在的 {names}", names = language.join(names, AND);
    (Kind::DynamoArguments(names), pin) => "Dynamo {pin} reads the argument {names}, which the target lacks",
        "Dynamo {pin} 读取了目标版本中不存在的参数 {names}", names = language.join(names, AND);
    (Kind::DynamoTooOld(minimum), pin) => "Dynamo {pin} is older than {minimum}, the minimum for the target",
        "Dynamo {pin} 早于目标版本所需的最低版本 {minimum}";
    (Kind::DynamoWantsEngine(version), pin) => "Dynamo {pin} asks for engine version {version}",
        "Dynamo {pin} 要求引擎版本 {version}";
    (Kind::DynamoResolves, pin) => "the start-up imports of Dynamo {pin} resolve, which is evidence but not proof",
        "Dynamo {pin} 启动所需的导入均可解析；这只是佐证，不能证明兼容";
    (Kind::DynamoBetween([before, after]), pin) => "Dynamo {pin} could not be had, so it is judged by {before} and {after}, which agree",
        "无法获取 Dynamo {pin}，因此依据其前后结论一致的 {before} 和 {after} 判断";
    (Kind::MissingArchitecture, name) => "the target does not register the architecture {name}",
        "目标版本未注册模型架构 {name}";
    (Kind::ImageStuck(why), name) => "the image of {name} cannot be changed: {why}", "无法更改 {name} 的镜像：{why}";
    (Kind::NotAudited(why), name) => "{name} was not audited: {why}", "{name} 未经审计：{why}", why = why.say(language);
}

wording! { Doubt, |it, language| it;
    Self::Computed => "it is known only when the script runs", "只有运行脚本时才能确定";
    Self::Lost => "the script computes it, and it may hold flags", "它由脚本计算得出，可能包含参数";
    Self::Generated => "it runs code that is made when the script runs", "它执行的代码在脚本运行时才生成";
    Self::Unreadable => "it cannot be read", "无法读取";
    Self::Broken => "a launch file is missing or broken", "启动文件缺失或已损坏";
    Self::Syntax => "the shell syntax there is broken, or is not understood", "此处的 shell 语法有误或无法解析";
    Self::LoneFlag => "a flag starts a command there, as after a lost backslash or quote",
        "此处的命令以参数开头，可能缺少反斜杠或引号";
    Self::Outside => "it is not in the repository", "它不在本仓库中";
    Self::Elsewhere => "what it holds is not in these files", "其内容不在这些文件中";
    Self::Template => "it is a template, so audit what it renders", "它是模板，请审计其渲染结果";
    Self::CutOff => "it is cut off from its command: end the line above with a backslash, and no blank or comment after that",
        "它与所属命令断开：上一行须以反斜杠结尾，其后不能有空格或注释";
    Self::NotJson => "its value is not JSON: in a shell, put it in single quotes",
        "其值不是 JSON：在 shell 中请用单引号括起";
    Self::Unexpanded => "no shell reads this command, so the engine gets these very characters",
        "该命令不经过 shell，引擎会原样收到这些字符";
    Self::AfterEntrypoint => "the image starts vLLM itself and would take this for an argument: set the entry point",
        "镜像会自行启动 vLLM 并把它当作参数：请设置入口点";
    Self::OtherProgram => "it takes the engine's flags, and only a server's are read",
        "它接受引擎的参数，而审计只读取服务器的参数";
    Self::UnknownDynamo => "the engine lacks it, and it is not known whether the image's Dynamo takes it",
        "引擎没有该参数，且无法确定镜像中的 Dynamo 是否接受它";
    Self::NoServer => "no command that starts the engine was found", "未找到启动引擎的命令";
    Self::Undeclared => "the engine does not declare it, but may take it", "引擎未声明它，但可能接受";
    Self::Choices => "the engine builds its list of values when it runs", "可选值列表由引擎在运行时生成";
    Self::Registry => "the engine does not register that name, but a plugin may", "引擎未注册该名称，但插件可能注册";
    Self::NoDynamo => "the recipe installs no Dynamo, and the target is not known to hold one",
        "配方不安装 Dynamo，且无法确定目标镜像是否自带";
    Self::ConfigFile => "the settings in that file were not read", "未读取该文件中的设置";
    Self::Sidecar => "Dynamo's sidecar is compiled code, so neither its flags nor its fit with the target were read",
        "Dynamo 的 sidecar 是编译后的代码，因此未读取其参数，也未检查它与目标版本是否兼容";
    Self::MaybeDynamo => "the engine lacks it, and the pinned Dynamo, which may take it, could not be read",
        "引擎没有此参数；固定版本的 Dynamo 可能接受它，但无法读取其源码";
    Self::DynamoSource => "that revision of Dynamo could not be read or placed in its history",
        "无法读取该版本的 Dynamo，或无法确定它的先后顺序";
    Self::VendorsImage => "it is a vendor's image, and no label, variable or build step of it is known to name the engine's version",
        "这是厂商镜像，未发现其 label、环境变量或构建步骤注明引擎版本";
    Self::OldSource => "the current image's source could not be had, so nothing is compared with it",
        "无法获取当前镜像的源码，因此未与其比较";
    Self::Uncompared => "the target does not read it, and the current image's source could not be had",
        "目标版本不读取它，且无法获取当前镜像的源码";
    Self::NoEarlierImage => "the target does not read it, and the family's earlier image is not known",
        "目标版本不读取它，且该配置此前的镜像未知";
    Self::UnplacedTarget => "the target's source could not be had, so the newest release was read",
        "无法获取目标镜像的源码，因此读取的是最新版本";
    Self::Architecture => "no rule under `models` names its architecture, or the target lists none",
        "规则的 `models` 中未注明其架构，或无法读取目标版本的架构列表";
}

wording! { Omission, |it, language| it;
    Self::NoReader => "there is no reader for its engine", "尚不支持读取该引擎";
    Self::VideoServer => "there is no reader for the flags of a video server, in `services[].args`",
        "尚不支持读取视频服务的参数（`services[].args`）";
    Self::NoSource(why) => "the target's source could not be had: {why}", "无法获取目标版本的源码：{why}";
    Self::Misfit(why) | Self::Malformed(why) => "{why}", "{why}";
    Self::Unreachable(why) => "{why}", "{why}";
    Self::NoCommand => "no engine command was found in it", "其中未找到启动引擎的命令";
    Self::OtherImage(image) => "no engine command was found for the target's image, only for {image}, which --from can name",
        "未找到使用目标镜像的引擎命令，只有 {image} 的；可用 --from 指定它";
    Self::NoLaunchFile => "no file that starts its engine could be read", "无法读取任何启动其引擎的文件";
}

wording! { Remedy, |it, language| it;
    Self::Migrated(edit) => "migration: {edit} ({proof})", "迁移：{edit}（{proof}）",
        edit = edit.say(language), proof = edit.proof.say(language);
    Self::Withheld(edit, why) => "not edited, as {why}. By hand: {edit}", "未修改，因为{why}。请手动修改：{edit}",
        edit = edit.say(language), why = why.say(language);
    Self::Harmless(proof) => "harmless: the target behaves as this value asks ({proof})",
        "无影响：目标版本的行为与该取值一致（{proof}）", proof = proof.say(language);
    Self::Suggested(successor) => "unproven: try {successor}", "未经证实：可尝试 {successor}";
    Self::Advised(advice) => "by hand: {advice}", "请手动处理：{advice}", advice = advice.say(language);
}

wording! { Advice, |it, language| it;
    Self::Delete => "delete it; the target's source names nothing in its place", "删除它；目标版本的源码未指明替代项";
    Self::Continue => "end the line before it with a backslash, and nothing after that",
        "在上一行末尾加上反斜杠，其后不得有任何字符";
    Self::Attach => "delete it, or quote it together with the value that it belongs to",
        "删除它，或用引号将它与所属的取值括在一起";
    Self::OneOf(names) if names.len() == 1 => "write {name}", "改为 {name}", name = names[0];
    Self::OneOf(names) => "write one of {names}", "改为以下之一：{names}", names = language.join(names, AND);
    Self::Value(wanted) => "write a value that is: {wanted}", "改为符合以下要求的值：{wanted}";
    Self::Accept(value) => "write {value} to accept that, or choose another value", "改为 {value} 以接受该行为，或另选取值";
    Self::Install(package) => "run pip install '{package}' first", "先运行 pip install '{package}'";
    Self::Switch(key) => "set {key}: true in the recipe's engine block, unless its launcher is older than that key",
        "在配方的引擎配置中设置 {key}: true，除非其启动器早于该配置项";
    Self::WasOff => "that was the old default too; check that the target has not turned it on for good, then delete it",
        "旧版本的默认值与此相同；请确认目标版本未将其永久开启，然后删除";
    Self::CommandLine => "give it on the command line", "改为在命令行中传入";
    Self::OtherDynamo => "pin a Dynamo that was made for the target, or keep the image", "固定一个支持目标版本的 Dynamo，或保留当前镜像";
    Self::OtherLauncher => "move to an srt-slurm that was made for the target", "改用支持目标版本的 srt-slurm";
    Self::OtherImage => "keep the image until a release has the model", "在正式版本支持该模型之前保留当前镜像";
}

wording! { Migration, |it, language| it;
    Self { from, to, .. } if to.is_empty() => "delete {from}", "删除 {from}";
    Self { from, to, .. } => "{from} -> {to}", "{from} -> {to}";
}

wording! { Proof, |it, language| it;
    Self::Source(line) => "{line}", "{line}", line = line.say(language);
    Self::Rule { id, evidence } => "rule {id}, {evidence}", "规则 {id}，{evidence}";
    Self::Imports => "the earliest release that finds the imports and arguments it needs to start",
        "启动所需的导入和参数均存在的最早版本";
}

wording! { Obstacle, |it, language| it;
    Self::Shared(names) => "the file is shared with {names}", "该文件与 {names} 共用", names = language.join(names, AND);
    Self::Helper => "it is in a helper file that other families may use", "它位于其他系列也可能使用的辅助文件中";
    Self::ReadByLauncher(name) => "the launcher reads {name} too", "启动器也会读取 {name}";
    Self::PicksVariant(name) => "the launcher reads {name} to pick a variant, so {file} has to learn the new name first",
        "启动器通过 {name} 选择变体，需先让 {file} 支持新名称", file = inferx_config::launch::Picker::FILE;
    Self::Parser => "a reasoning or tool-call parser is never changed unattended", "推理和工具调用解析器不会被自动修改";
    Self::Conflict(name) => "{name} is already set to something else", "已为 {name} 设置了其他值";
    Self::UnplacedTarget => "the target names no release, and may be older than this change",
        "目标镜像未标明版本，可能早于此项变更";
    Self::UnknownOldSource => "it is not known whether the current image reads it", "无法确定当前镜像是否读取它";
    Self::Refused(why) => "{why}", "修改未通过检查（{why}）";
}

wording! { Citation, |it, language| it;
    Self { origin, revision } => "{origin} at {revision}", "{revision} 的 {origin}";
}

wording! { Basis, |it, language| (it.fidelity, &it.revision);
    (Fidelity::Exact, commit) => "commit {commit}", "提交 {commit}";
    (Fidelity::Release, release) => "{release}", "{release}";
    (Fidelity::Approximate, release) => "{release} (which only approximates the image)", "{release}（仅近似于该镜像）";
}

wording! { Verdict, |it, language| it;
    Self::Proceed => "proceed", "可以继续";
    Self::Incomplete => "incomplete", "未完整审计";
    Self::NotAudited => "not-audited", "未经审计";
    Self::Uncertain => "uncertain", "不确定";
    Self::Incompatible => "incompatible", "不兼容";
}
