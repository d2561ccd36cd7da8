//! The wording of each cause.

use super::{
    Cause, Culprit, Fault, Precedent, Rival, Stop, Takeover,
    voice::{Voice, say, sentences_of, stopped},
};
use crate::text::Bilingual;

impl Cause {
    pub(super) fn told(&self, voice: Voice) -> Bilingual {
        let name = |name: &dyn std::fmt::Display| Bilingual::same(voice.name(name));
        match self {
            Self::Verified => say!(
                "Every required point and default eval has a result on this head.",
                "此 head 上的所有必测点和默认评测均有结果。"
            ),
            Self::UpToDate(image) => {
                say!("The family is on {it} already.", "该配置已在使用 {it}。", it = name(image))
            }
            Self::Retired => say!("The family is no longer in a master file.", "该配置已不在主配置文件中。"),
            Self::NoSuccessor(why) => say!(
                "No image can be chosen unasked: {why}",
                "无法自动选择镜像：{why}",
                why = voice.prose(&stopped(why))
            ),
            Self::ImageInDoubt(list) => say!("{list}", "{list}", list = voice.some(list)),
            Self::Contested(Rival::Branch(branch)) => {
                say!("The branch {it} claims the family.", "分支 {it} 已占用该配置。", it = name(branch))
            }
            Self::Contested(Rival::Pull(number)) => {
                say!(
                    "Open pull request {number} changes the family.",
                    "未关闭的 PR {number} 正在修改该配置。"
                )
            }
            Self::Contested(Rival::Refresh(family)) => say!(
                "{it} has to move too, and another refresh of it is in flight. Let that end, or abort it.",
                "{it} 必须一同更新，而它的另一次刷新正在进行。请等待其结束或将其中止。",
                it = name(family)
            ),
            Self::Regrouped(families) => say!(
                "The refresh no longer covers exactly the families of its curve: {it} joined or left. The newest run replaces a whole curve, so it has to be measured again.",
                "此次刷新已不再恰好覆盖其曲线的所有配置：{it} 已加入或离开。最新的运行会替换整条曲线，因此必须重新测量。",
                it = voice.names(families)
            ),
            Self::BrokenSibling(family, why) => say!(
                "{it} seems to share a curve or a launch file with the family, so it has to move too, and it cannot be read: {why}",
                "{it} 似乎与该配置共用曲线或启动文件，必须一同更新，但无法读取：{why}",
                it = name(family),
                why = name(why)
            ),
            Self::Superseded => {
                say!(
                    "The main branch changed the family during this refresh.",
                    "刷新期间主分支修改了该配置。"
                )
            }
            Self::Unsupported(why) => {
                say!("This kind of family is not refreshed: {why}", "不刷新此类配置：{why}", why = name(why))
            }
            Self::EditRefused(why) => {
                say!("The edit was refused: {why}", "修改被拒绝：{why}", why = name(why))
            }
            Self::PatchesEngine(places) => say!(
                "The launch path patches the engine, so the image would not run as published: {places}",
                "启动流程会修改引擎，镜像无法按原样运行：{places}",
                places = voice.names(places)
            ),
            Self::MayPatchEngine(places) => say!(
                "The launch path patches the engine under some condition, which needs a decision: {places}",
                "启动流程在某些条件下会修改引擎，需要人工决定：{places}",
                places = voice.names(places)
            ),
            Self::SettingsRejected(list) => say!(
                "The new engine would not start, and no edit that is proven and in scope would help: {list}",
                "新引擎将无法启动，且没有经过证明、又在允许范围内的修改方案。{list}",
                list = voice.some(list)
            ),
            Self::SettingsInDoubt(list) => say!(
                "The launch settings need a decision: {list}",
                "启动设置需要人工决定。{list}",
                list = voice.some(list)
            ),
            Self::KnownIncompatible(at) => say!(
                "A run at {at} showed that the family cannot use this image.",
                "{at} 的运行已表明该配置无法使用此镜像。",
                at = Bilingual::same(at.minute())
            ),
            Self::Unready(list) => {
                say!(
                    "The clusters cannot start it. {list}",
                    "集群无法启动该配置。{list}",
                    list = voice.some(list)
                )
            }
            Self::KnownUnready(precedent) => precedent.told(voice),
            Self::NoBaseline(fault) => {
                say!("There is no usable baseline: {why}", "没有可用的基线：{why}", why = name(&fault.detail))
            }
            Self::NoRoom(clusters) => say!(
                "The capacity check did not pass for {it}, so no run was started.",
                "{it} 的容量检查未通过，因此未启动运行。",
                it = voice.names(clusters)
            ),
            Self::CheckFailed(why) => {
                say!(
                    "The repository's own checks failed: {why}",
                    "仓库自带的检查未通过：{why}",
                    why = name(why)
                )
            }
            Self::Refused(why) => say!("A step was refused: {why}", "某个步骤被拒绝：{why}", why = name(why)),
            Self::RunFailed(fault, stop) => {
                let unread = say!("The logs show no known error.", "日志中未发现已知错误。");
                let fault = fault.as_ref().map(|fault| fault.told(voice));
                sentences_of(
                    fault.or((*stop != Stop::Skipped).then_some(unread)).into_iter().chain([stop.told()]),
                )
            }
            Self::Unverified(list) => {
                say!(
                    "The run passed, but proves too little. {list}",
                    "运行已通过，但证据不足。{list}",
                    list = voice.some(list)
                )
            }
            Self::Collapsed(list) => {
                say!("The results have collapsed. {list}", "结果严重劣化。{list}", list = voice.some(list))
            }
            Self::Regressed(list) => {
                say!(
                    "The regression guard blocks it. {list}",
                    "性能回退检查未通过。{list}",
                    list = voice.some(list)
                )
            }
            Self::RunLost => {
                say!("The run was asked for, but never appeared.", "已请求运行，但运行始终未出现。")
            }
            Self::NeverStarted => say!("The run never got a machine.", "运行始终未分配到机器。"),
            Self::TimedOut => say!("The run did not end in time.", "运行未在时限内结束。"),
            Self::Withdrawn => {
                say!("The pull request was closed, or its branch deleted.", "PR 已被关闭，或其分支已被删除。")
            }
            Self::NeedsRepair(list) => say!(
                "The engine would not start without the patch that is shown. {list}",
                "若不应用所附补丁，引擎将无法启动。{list}",
                list = voice.some(list)
            ),
            Self::BranchMoved => say!(
                "The branch moved or was deleted while it was measured, so nothing is known of its present head.",
                "测量期间分支已移动或被删除，因此其当前 head 未经测量。"
            ),
            Self::Aborted => say!("An operator stopped the refresh.", "操作员已停止此次刷新。"),
            Self::TakenOver(takeover) => say!(
                "{it}, so the branch and its runs are left as they are.",
                "{it}，因此分支及其运行保持原样。",
                it = takeover.told()
            ),
        }
    }
}

impl Fault {
    pub(super) fn told(&self, voice: Voice) -> Bilingual {
        let name = |name: &String| Bilingual::same(voice.name(name));
        let node = self.node.as_ref().map(|node| say!(" on {it}", "（节点 {it}）", it = name(node)));
        let summary = match (self.culprit, &self.path) {
            (Culprit::Staging, Some(path)) => say!(
                "The model is missing or incomplete at {path}{node}. Stage it again; the image is not at fault.",
                "{path} 处的模型缺失或不完整{node}。请重新部署模型；问题不在镜像。",
                path = name(path),
                node = node.unwrap_or_default()
            ),
            (culprit, _) => {
                say!("{it}{node}.", "{it}{node}。", it = culprit.told(), node = node.unwrap_or_default())
            }
        };
        let line = say!(
            "First error, at {place}: {text}",
            "首个错误位于 {place}：{text}",
            place = name(&self.place),
            text = name(&self.text)
        );
        let refused = self.refused_repairs.iter().take(3).map(|why| {
            say!("A repair was not run: {it}", "一项修复未被运行：{it}", it = voice.prose(&stopped(why)))
        });
        sentences_of([summary, stopped(&line)].into_iter().chain(refused))
    }
}

impl Culprit {
    fn told(self) -> Bilingual {
        match self {
            Self::Staging => {
                say!("The weights, the tokenizer or a mount is missing", "缺少权重、分词器或挂载")
            }
            Self::Infrastructure => say!("The infrastructure failed", "基础设施故障"),
            Self::Pull => say!("The image could not be pulled", "无法拉取镜像"),
            Self::Image => say!("The engine failed", "引擎运行失败"),
            Self::Memory => say!("The server ran out of memory", "服务内存不足"),
            Self::TimeLimit => say!("A job reached its time limit", "任务达到时间上限"),
            Self::Unknown => say!("A job failed for an unknown reason", "任务因未知原因失败"),
        }
    }
}

impl Stop {
    fn told(self) -> Bilingual {
        match self {
            Self::Skipped => say!("The workflow skipped every job.", "工作流跳过了所有任务。"),
            Self::RetriesSpent => say!("No retry is left.", "重试次数已用完。"),
            Self::WouldRecur => say!("Another run would fail in the same way.", "再次运行仍会同样失败。"),
            Self::Repeated => say!("An earlier run failed in the same way.", "此前的运行也以同样方式失败。"),
            Self::RepairsSpent => say!("No repair is left.", "修复次数已用完。"),
            Self::RepairShown => say!("The patch that is shown may repair it.", "所附补丁可能修复此问题。"),
            Self::NoRepair => {
                say!("No repair within the family's scope is known.", "该配置范围内没有已知的修复方案。")
            }
        }
    }
}

impl Takeover {
    fn told(self) -> Bilingual {
        match self {
            Self::Merged => say!("The pull request was merged", "PR 已合并"),
            Self::Labelled => say!("The pull request has the handoff label", "PR 带有移交标签"),
            Self::OtherPull => {
                say!("Somebody else opened a pull request from the branch", "他人已从该分支创建 PR")
            }
            Self::OtherCommit => say!("Somebody else moved the branch", "他人已移动该分支"),
        }
    }
}

impl Precedent {
    fn told(&self, voice: Voice) -> Bilingual {
        say!(
            "The refresh of {family} found {model} unready on {clusters}. That stands until a probe passes, or until {until}.",
            "{family} 的刷新发现 {clusters} 上的 {model} 未就绪。该结论在探测通过或 {until} 之前有效。",
            family = Bilingual::same(voice.name(&self.family)),
            model = Bilingual::same(voice.name(&self.model)),
            clusters = voice.names(&self.clusters),
            until = Bilingual::same(self.until.minute())
        )
    }
}
