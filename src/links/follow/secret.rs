//! Tokens, and the secrets that sign what is pushed.

use data_encoding::HEXLOWER_PERMISSIVE as HEX;
use hmac::{EagerHash, Hmac, KeyInit, Mac};
use sha2::{Sha256, Sha384, Sha512};

/// The header that carries a body's signature.
pub const SIGNATURE: &str = "x-hub-signature";

/// It has no `Debug`, `Display` or `Serialize`, so it cannot be written by accident.
#[derive(Clone)]
pub struct Secret(String);

impl From<String> for Secret {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl Secret {
    /// 122 bits from the system's generator.
    pub fn fresh() -> Self {
        Self(uuid::Uuid::new_v4().simple().to_string())
    }

    /// The text, to send it where it belongs.
    pub fn reveal(&self) -> &str {
        &self.0
    }

    /// The value of [`SIGNATURE`] for a body.
    pub fn sign(&self, body: &[u8]) -> String {
        format!("sha256={}", HEX.encode(&self.code::<Sha256>(body)))
    }

    /// Whether a body's signature is right, by any method of WebSub's section 7.1.1.
    pub fn has_signed(&self, body: &[u8], signature: &str) -> bool {
        let (method, given) = signature.trim().split_once('=').unwrap_or_default();
        let right = match &*method.to_ascii_lowercase() {
            "sha1" => self.code::<sha1::Sha1>(body),
            "sha256" => self.code::<Sha256>(body),
            "sha384" => self.code::<Sha384>(body),
            "sha512" => self.code::<Sha512>(body),
            _ => return false,
        };
        HEX.decode(given.as_bytes())
            .is_ok_and(|given| subtle::ConstantTimeEq::ct_eq(&*given, &*right).into())
    }

    fn code<D: EagerHash>(&self, body: &[u8]) -> Vec<u8> {
        let mac = Hmac::<D>::new_from_slice(self.0.as_bytes()).expect("HMAC takes any key");
        mac.chain_update(body).finalize().into_bytes().to_vec()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Test case 2 of RFC 2202 and RFC 4231.
    #[test]
    fn every_method_gives_the_published_code() {
        let (secret, body) = (Secret("Jefe".into()), b"what do ya want for nothing?");
        let sha256 = "sha256=5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843";
        assert_eq!(secret.sign(body), sha256);
        for signature in [
            "sha1=effcdf6ae5eb2fa2d27416d5f184df9c259a7c79",
            &sha256.to_uppercase(),
            "sha384=af45d2e376484031617f78d2b58a6b1b9c7ef464f5a01b47e42ec3736322445e\
             8e2240ca5e69e2c78b3239ecfab21649",
            "sha512=164b7a7bfcf819e2e395fbe73b56e0a387bd64222e831fd610270cd7ea250554\
             9758bf75c05a994a6d034f65f8f0e6fdcaeab1a34d4a6b4b636e070a38bce737",
        ] {
            assert!(secret.has_signed(body, signature), "{signature}");
            assert!(!secret.has_signed(b"another body", signature));
            assert!(!secret.has_signed(body, &signature[..signature.len() - 2]));
        }
        for signature in ["", "sha256=", "md5=750c783e6ab0b503eaa86e310a5db738"] {
            assert!(!secret.has_signed(body, signature), "{signature}");
        }
    }
}
