//! Baselines and comparisons as tables, sentences and plots.
//!
//! Tables have the layout and number formats of InferenceX's refresh reports. Each Chinese sentence
//! is made from the same facts as its English one.
//!
//! ```
//! use inferx_baseline::{Comparison, Results, Thresholds};
//! use inferx_report::figures::ComparisonFigures;
//!
//! let results = |throughput: u32| {
//!     let row = format!(
//!         r#"{{"infmax_model_prefix": "dsr1", "hw": "h200", "framework": "sglang", "precision": "fp8",
//!              "isl": 8192, "osl": 1024, "tp": 8, "conc": 4, "output_tput_per_gpu": {throughput}}}"#
//!     );
//!     Results::from_json(row.as_bytes())
//! };
//! let comparison = Comparison::new(&results(100)?, &results(110)?, Thresholds::default());
//! let figures = ComparisonFigures::new(&comparison);
//! assert_eq!(figures.verdict()[0].en, "**Verdict:** Better overall, with no regression.");
//! assert!(figures.markdown().contains("| 4 | 110 (+10%) | N/A | N/A |"));
//! # Ok::<(), inferx_baseline::ParseError>(())
//! ```

mod baseline;
mod comparison;
mod csv;
mod evals;
mod findings;
mod layout;
mod markup;
mod number;
mod plot;
mod points;
mod provenance;
mod sheet;
mod summary;
mod words;

pub use baseline::BaselineFigures;
pub use comparison::ComparisonFigures;
pub use summary::headline;
#[doc(hidden)]
pub use words::{breach, shortfall};
