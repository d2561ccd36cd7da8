//! The names of metrics, and of what went wrong, in both languages.

use inferx_baseline::{Breach, Metric, Statistic, Trend, coverage::Shortfall};

use super::number::{count, delta};
use crate::text::Bilingual;

/// `1 point`, `1,200 points`.
pub(super) fn counted(amount: usize, noun: &str) -> String {
    format!("{} {noun}{}", count(amount), if amount == 1 { "" } else { "s" })
}

pub(super) fn capitalized(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

pub(super) fn statistic(statistic: Statistic) -> Bilingual {
    match statistic {
        Statistic::Mean => Bilingual::new("mean", "平均"),
        Statistic::Median => Bilingual::new("median", "中位"),
        tail => Bilingual::same(tail.name().to_uppercase()),
    }
}

/// Chinese sets Latin letters off with a space.
fn joined(first: &str, second: &str) -> String {
    let is_spaced = first.is_ascii() || second.starts_with(|letter: char| letter.is_ascii());
    format!("{first}{}{second}", if is_spaced { " " } else { "" })
}

/// `Mean latency`.
pub(super) fn latency(of: Statistic) -> Bilingual {
    let Bilingual { en, zh } = statistic(of);
    Bilingual::new(format!("{} latency", capitalized(&en)), joined(&zh, "延迟"))
}

/// What a metric measures, whatever its statistic: in English, in Chinese, and as a column's title.
fn quantity_names(metric: Metric) -> [&'static str; 3] {
    match metric {
        Metric::TotalThroughput => ["total throughput", "总吞吐", "Total tok/s/GPU ↑"],
        Metric::OutputThroughput => ["output throughput", "输出吞吐", "Output tok/s/GPU ↑"],
        Metric::InputThroughput => ["input throughput", "输入吞吐", "Input tok/s/GPU ↑"],
        Metric::TotalOfAllGpus => ["total throughput", "总吞吐", "Total tok/s ↑"],
        Metric::OutputOfAllGpus => ["output throughput", "输出吞吐", "Output tok/s ↑"],
        Metric::InputOfAllGpus => ["input throughput", "输入吞吐", "Input tok/s ↑"],
        Metric::Ttft(_) => ["TTFT", "TTFT", "TTFT ms ↓"],
        Metric::Tpot(_) => ["TPOT", "TPOT", "TPOT ms ↓"],
        Metric::EndToEnd(_) => ["E2E latency", "端到端延迟", "E2E ms ↓"],
        Metric::Interactivity(_) => ["interactivity", "交互速度", "Tok/s/user ↑"],
        Metric::NormalizedInteractivity(_) => {
            ["normalized interactivity", "归一化交互速度", "E2E tok/s/user ↑"]
        }
        Metric::Itl(_) => ["ITL", "ITL", "ITL ms ↓"],
        _ => ["another metric", "其他指标", "Value"],
    }
}

pub(super) fn quantity(metric: Metric) -> &'static str {
    quantity_names(metric)[0]
}

pub(super) fn column(metric: Metric) -> &'static str {
    quantity_names(metric)[2]
}

/// `median TTFT`, `output throughput`.
pub(super) fn metric(metric: Metric) -> Bilingual {
    let [en, zh, _] = quantity_names(metric);
    match metric.statistic().map(statistic) {
        Some(statistic) => Bilingual::new(format!("{} {en}", statistic.en), joined(&statistic.zh, zh)),
        None => Bilingual::new(en, zh),
    }
}

/// `median TTFT +449%`.
pub(super) fn change(of: Metric, percent: f64) -> Bilingual {
    metric(of).map(|name| format!("{name} {}", delta(percent)))
}

/// The class and the word for a trend on a page.
pub(super) fn judgement(trend: Trend) -> (&'static str, &'static str) {
    match trend {
        Trend::Better => ("good", "better"),
        Trend::Worse => ("bad", "worse"),
        _ => ("plain", "about the same"),
    }
}

/// A limit of the guard that was passed, as plain text.
pub fn breach(breach: &Breach) -> Bilingual {
    let chinese = match breach {
        Breach::Regression(point, of, percent) => {
            let change = change(*of, *percent);
            return Bilingual::new(format!("{point}: {}", change.en), format!("{point}：{}", change.zh));
        }
        Breach::Incomparable(point) => format!("{point}：输出吞吐无法对比"),
        Breach::RequestErrors(point, share) => format!("{point}：{share:.1}% 的请求失败"),
        Breach::UncountedErrors(point, count) => format!("{point}：{count} 个请求失败，请求总数未知"),
        Breach::NoOutput(point) => format!("{point}：吞吐为零"),
        Breach::EvalFall(eval, old, new) => format!("{eval}：从 {old:.1}% 降至 {new:.1}%"),
        Breach::EvalDrop(eval, kept) => format!("{eval}：仅为基线的 {kept:.1}%"),
        Breach::EvalFloor(eval, score) => format!("{eval}：得分仅 {score:.1}%"),
        other => other.to_string(),
    };
    Bilingual::new(breach.to_string(), chinese)
}

/// A way in which a sweep is not complete, as plain text.
pub fn shortfall(shortfall: &Shortfall) -> Bilingual {
    let chinese = match shortfall {
        Shortfall::Unplanned(point) => format!("{point}：基线中有此点，但没有任务测量它"),
        Shortfall::Missing(point) => format!("{point}：没有结果"),
        Shortfall::Failed(point) => format!("{point}：失败"),
        Shortfall::Ambiguous(point) => format!("{point}：对应的结果不唯一"),
        Shortfall::Unexpected(point) => format!("{point}：计划之外的结果"),
        Shortfall::OtherConfig(point) => format!("{point}：结果来自其他配置"),
        Shortfall::OtherImage(Some(image)) => format!("结果来自其他镜像：{image}"),
        Shortfall::OtherImage(None) => "结果未注明镜像".into(),
        Shortfall::MissingEval(eval) => format!("{eval}：没有得分"),
        other => other.to_string(),
    };
    Bilingual::new(shortfall.to_string(), chinese)
}
