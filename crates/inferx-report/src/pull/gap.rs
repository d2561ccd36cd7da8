//! What can keep a full sweep that passed from being valid, apart from missing results.

use super::{
    Sighting,
    voice::{Voice, say},
};
use crate::text::Bilingual;

/// A fault in a full sweep's account of itself.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Gap {
    /// It should have left a manifest, and left none.
    NoManifest,
    /// Its manifest is of another head, run or attempt.
    OtherRun,
    /// It was trimmed.
    Trimmed,
    /// Its changelog entries select more or less than the family, or only append.
    OtherSelection,
    /// Its jobs are not those of the family's matrix.
    OtherMatrix,
    /// The image's tag no longer has the digest that was chosen.
    TagMoved,
    /// This shows that the target did not serve it.
    OtherEngine(Sighting),
    /// A server ran out of GPU memory while it took requests, with this line, though its job ended well.
    OutOfMemory(String),
    /// The same, with a fault on a GPU.
    GpuFault(String),
    /// So many of its jobs failed, though the run passed.
    FailedJobs(usize),
    /// This eval had only the first number of samples, where the baseline's had the second.
    FewSamples(String, u64, u64),
    /// The runner found this fault.
    Runner(String),
}

impl Gap {
    /// The fault as plain text.
    pub fn sentence(&self) -> Bilingual {
        match self {
            Self::NoManifest => say!("The sweep left no manifest", "sweep 未留下 manifest"),
            Self::OtherRun => {
                say!("The manifest is of another head, run or attempt", "manifest 属于其他 head、运行或尝试")
            }
            Self::Trimmed => say!("The sweep was trimmed", "sweep 被裁剪"),
            Self::OtherSelection => say!(
                "The changelog does not select exactly this family's whole curve",
                "changelog 选中的不恰好是该配置的完整曲线"
            ),
            Self::OtherMatrix => {
                say!("The sweep's jobs are not the family's matrix", "sweep 的任务与该配置的矩阵不一致")
            }
            Self::OutOfMemory(line) => say!(
                "A server ran out of memory while it served: {line}",
                "服务端在处理请求时显存不足：{line}",
                line = Bilingual::same(line)
            ),
            Self::GpuFault(line) => say!(
                "A server had a fault on a GPU while it served: {line}",
                "服务端在处理请求时发生 GPU 故障：{line}",
                line = Bilingual::same(line)
            ),
            Self::FailedJobs(count) => say!("{count} of its jobs failed", "其中 {count} 个任务失败"),
            Self::FewSamples(eval, new, old) => say!(
                "{eval}: {new} samples cannot be held against the baseline's {old}",
                "{eval}：仅 {new} 个样本，无法与基线的 {old} 个对比"
            ),
            Self::TagMoved => {
                say!("The image's tag has moved since it was chosen", "镜像标签在选定后已指向其他摘要")
            }
            Self::OtherEngine(sighting) => {
                say!(
                    "The target image did not serve it: {it}",
                    "实际运行的不是目标镜像：{it}",
                    it = sighting.told(Voice::Plain)
                )
            }
            Self::Runner(fault) => say!("The runner reports: {fault}", "运行器报告：{fault}"),
        }
    }
}
