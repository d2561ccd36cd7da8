//! `[diagnose]`.

use inferx_refresh::diagnose::{Class, Diagnoser, Signature};
use schemars::JsonSchema;
use serde::Deserialize;

use super::FILE_NAME;
use crate::exit::{Failure, Result};

/// What log lines mean at this site. These are tried before the built-in signatures.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct DiagnoseSettings {
    /// Regular expressions for lines that are never errors. Default: none.
    harmless: Vec<String>,
    /// Kinds of error, tried in order.
    signatures: Vec<SignatureSettings>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SignatureSettings {
    /// The name that a diagnosis gives. Required.
    id: String,
    /// The class of the failure, such as `infrastructure-transient`. Required.
    #[schemars(with = "String")]
    class: Class,
    /// A regular expression over one line. It may have the groups `node`, `path`, `flags`, `module` and `name`.
    /// Required.
    pattern: String,
}

impl DiagnoseSettings {
    pub(crate) fn diagnoser(&self) -> Result<Diagnoser> {
        let harmless = self.harmless.iter().map(|pattern| Signature::harmless("harmless", pattern));
        let errors =
            self.signatures.iter().map(|given| Signature::new(&given.id, given.class, &given.pattern));
        harmless
            .chain(errors)
            .collect::<std::result::Result<_, _>>()
            .and_then(|signatures| Diagnoser::default().with_signatures(signatures))
            .map_err(|error| Failure::bad_input(format_args!("{FILE_NAME}: [diagnose]: {error}")))
    }
}
