//! What signs in to a registry.

use crate::http::Secret;

/// What signs in to a registry.
#[derive(Clone, Debug)]
pub struct Credentials(pub(super) Kind);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Password(String, Secret),
    /// An OAuth refresh token, as `docker login` keeps for some registries.
    IdentityToken(Secret),
}

impl Credentials {
    /// A user and their password or access token. For NGC the user is `$oauthtoken`.
    pub fn new(user: impl Into<String>, password: Secret) -> Self {
        Self(Kind::Password(user.into(), password))
    }
}
