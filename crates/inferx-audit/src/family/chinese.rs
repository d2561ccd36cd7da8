//! Findings in Simplified Chinese, as plain text.

use super::{Basis, Citation, Doubt, Fidelity, Finding, Kind, Migration, Obstacle, Omission, Proof, Remedy};

/// What `Display` says in English, in Simplified Chinese. Names and the engine's own messages stay as they are.
pub trait Chinese {
    /// The plain text.
    fn chinese(&self) -> String;
}

impl Chinese for Finding {
    fn chinese(&self) -> String {
        let subject = &self.subject;
        match &self.kind {
            Kind::Removed => format!("目标版本没有参数 {subject}"),
            Kind::Ambiguous(options) => format!("{subject} 有歧义：可能是 {}", options.join(" 或 ")),
            Kind::Rejected(message) => format!("目标版本拒绝 {subject}：{message}"),
            Kind::LostChoice(value) => format!("目标版本的 {subject} 不接受取值 {value}"),
            Kind::WrongArity => format!("{subject} 的取值个数不符合目标版本的要求"),
            Kind::ChangedMeaning(option) => format!("{subject} 现在是另一个参数 {option} 的缩写"),
            Kind::UndeclaredKey(class) => format!("{class} 没有配置项 {subject}"),
            Kind::DeadVariable => format!("目标版本不再读取 {subject}"),
            Kind::AlreadyDead => format!("{subject} 对引擎无效，此前也已无效"),
            Kind::Deprecated => format!("{subject} 已弃用，但仍可使用"),
            Kind::ChangedDefault { old, new } => format!("{subject} 的默认值由 {old} 变为 {new}"),
            Kind::Unknown(doubt) => format!("无法检查 {subject}：{}", doubt.chinese()),
            Kind::DynamoImports(names) => {
                format!("Dynamo {subject} 导入了目标版本中不存在的 {}", names.join("、"))
            }
            Kind::DynamoArguments(names) => {
                format!("Dynamo {subject} 读取了目标版本中不存在的参数 {}", names.join("、"))
            }
            Kind::ImageStuck(reason) => format!("无法更改 {subject} 的镜像：{reason}"),
            Kind::DynamoTooOld(minimum) => format!("Dynamo {subject} 早于目标版本所需的最低版本 {minimum}"),
            Kind::DynamoWantsEngine(pin) => format!("Dynamo {subject} 要求引擎版本 {pin}"),
            Kind::DynamoResolves => {
                format!("Dynamo {subject} 启动所需的导入均可解析；这只是佐证，不能证明兼容")
            }
            Kind::MissingArchitecture => format!("目标版本未注册模型架构 {subject}"),
            Kind::NotAudited(omission) => format!("{subject} 未经审计：{}", omission.chinese()),
        }
    }
}

impl Chinese for Doubt {
    fn chinese(&self) -> String {
        let text = match self {
            Self::Computed => "只有运行脚本时才能确定",
            Self::Generated => "它执行的代码在脚本运行时才生成",
            Self::Unreadable => "无法读取",
            Self::Outside => "它不在本仓库中",
            Self::NoServer => "未找到启动引擎的命令",
            Self::Undeclared => "引擎未声明它，但可能接受",
            Self::Choices => "可选值列表由引擎在运行时生成",
            Self::ConfigFile => "未读取该文件中的设置",
            Self::MaybeDynamo => "引擎没有此参数；固定版本的 Dynamo 可能接受它，但无法读取其源码",
            Self::DynamoSource => "无法读取该版本的 Dynamo，或无法确定它的先后顺序",
            Self::OldSource => "无法获取当前镜像的源码，因此未与其比较",
            Self::Uncompared => "目标版本不读取它，且无法获取当前镜像的源码",
            Self::NoEarlierImage => "目标版本不读取它，且该配置此前的镜像未知",
            Self::UnplacedTarget => "无法获取目标镜像的源码，因此读取的是最新版本",
            Self::Architecture => "规则的 `models` 中未注明其架构，或无法读取目标版本的架构列表",
        };
        text.to_owned()
    }
}

impl Chinese for Omission {
    fn chinese(&self) -> String {
        match self {
            Self::NoReader => "尚不支持读取该引擎".to_owned(),
            Self::OtherEngine(engine) => format!("目标镜像属于另一个引擎 {engine}"),
            Self::NoSource(reason) => format!("无法获取目标版本的源码：{reason}"),
            Self::Misfit(reason) | Self::Unreachable(reason) | Self::Malformed(reason) => reason.clone(),
            Self::NoLaunchFile => "无法读取任何启动其引擎的文件".to_owned(),
        }
    }
}

impl Chinese for Remedy {
    fn chinese(&self) -> String {
        match self {
            Self::Migrated(migration) => {
                format!("迁移：{}（{}）", migration.chinese(), migration.proof.chinese())
            }
            Self::Withheld(migration, obstacle) => {
                format!("未修改，因为{}。请手动修改：{}", obstacle.chinese(), migration.chinese())
            }
            Self::Harmless(proof) => format!("无影响：目标版本的行为与该取值一致（{}）", proof.chinese()),
            Self::Suggested(successor) => format!("未经证实：可尝试 {successor}"),
        }
    }
}

impl Chinese for Migration {
    fn chinese(&self) -> String {
        if self.to.is_empty() { format!("删除 {}", self.from) } else { self.to_string() }
    }
}

impl Chinese for Proof {
    fn chinese(&self) -> String {
        match self {
            Self::Source(citation) => citation.chinese(),
            Self::Rule { id, evidence } => format!("规则 {id}，{evidence}"),
            Self::Imports => "启动所需的导入和参数均存在的最早版本".to_owned(),
        }
    }
}

impl Chinese for Obstacle {
    fn chinese(&self) -> String {
        match self {
            Self::Shared(families) => format!("该文件与 {} 共用", families.join("、")),
            Self::Helper => "它位于其他系列也可能使用的辅助脚本中".to_owned(),
            Self::ReadByLauncher(name) => format!("启动器也会读取 {name}"),
            Self::Conflict(name) => format!("已为 {name} 设置了其他值"),
            Self::UnplacedTarget => "目标镜像未标明版本，可能早于此项变更".to_owned(),
            Self::UnknownOldSource => "无法确定当前镜像是否读取它".to_owned(),
            Self::Refused(reason) => format!("修改未通过检查（{reason}）"),
        }
    }
}

impl Chinese for Citation {
    fn chinese(&self) -> String {
        format!("{} 的 {}", self.revision, self.origin)
    }
}

impl Chinese for Basis {
    fn chinese(&self) -> String {
        let revision = &self.revision;
        match self.fidelity {
            Fidelity::Exact => format!("提交 {revision}"),
            Fidelity::Release => revision.to_string(),
            Fidelity::Approximate => format!("{revision}（仅近似于该镜像）"),
        }
    }
}
