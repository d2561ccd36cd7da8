//! Ties a type to the shape in which it is stored.

/// Makes each type on the left go through the `#[serde(remote)]` type on its right.
///
/// A stored shape is a promise, so it is declared apart from the type that code works with. A change
/// to that type does not compile until somebody has said what it means for stored data.
#[doc(hidden)]
#[macro_export]
macro_rules! stored_as {
    ($($live:ty => $stored:ty,)*) => {$(
        impl serde::Serialize for $live {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                <$stored>::serialize(self, serializer)
            }
        }

        impl<'de> serde::Deserialize<'de> for $live {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                <$stored>::deserialize(deserializer)
            }
        }
    )*};
}
