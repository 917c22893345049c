//! The names by which lanes and undo records are known. None can be mistaken for another.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Never reused, even after the lane is removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct LaneId(pub u32);

impl fmt::Display for LaneId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Written `u7`, so that a lane's id given to `undo` by mistake cannot select another lane's record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct UndoId(pub u32);

impl fmt::Display for UndoId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("u{}", self.0))
    }
}

impl FromStr for UndoId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = text.strip_prefix('u').and_then(|digits| digits.parse().ok());
        number.map(Self).ok_or_else(|| format!("'{text}' is not the id of an undo record"))
    }
}

impl TryFrom<String> for UndoId {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<UndoId> for String {
    fn from(id: UndoId) -> Self {
        id.to_string()
    }
}

/// Lower-case ASCII words joined by `-`: safe in a path, a branch and a host name, and never all digits.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Slug(String);

impl Slug {
    pub const MAX_LEN: usize = 40;

    pub fn from_title(title: &str) -> Self {
        let ascii = deunicode::deunicode_with_tofu(title, " ").to_ascii_lowercase().replace('\'', "");
        let words: Vec<_> = ascii.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let joined = words.join("-");
        match shorten(&joined, Self::MAX_LEN) {
            "" => Self("lane".into()),
            digits if is_number(digits) => Self(shorten(&format!("lane-{joined}"), Self::MAX_LEN).into()),
            text => Self(text.into()),
        }
    }

    /// This slug, then the same with `-2`, `-3` and so on.
    pub fn variants(&self) -> impl Iterator<Item = Self> {
        let numbered = (2u32..).map(|n| {
            let suffix = format!("-{n}");
            Self(format!("{}{suffix}", shorten(&self.0, Self::MAX_LEN - suffix.len())))
        });
        std::iter::once(self.clone()).chain(numbered)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

fn is_number(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Cuts between words, unless the first word is itself too long.
fn shorten(text: &str, most: usize) -> &str {
    if text.len() <= most {
        return text;
    }
    &text[..text[..=most].rfind('-').unwrap_or(most)]
}

/// Text that was given as a slug, and is none.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error(
    "'{0}' is not a slug: a slug is lower-case ASCII words joined by '-', at most {most} characters, and not a number",
    most = Slug::MAX_LEN
)]
pub struct BadSlug(pub String);

impl TryFrom<String> for Slug {
    type Error = BadSlug;

    fn try_from(text: String) -> Result<Self, BadSlug> {
        let usable = Self::from_title(&text);
        if usable.0 == text { Ok(usable) } else { Err(BadSlug(text)) }
    }
}

impl fmt::Display for Slug {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn titles_in_any_script_give_usable_slugs() {
        for (title, slug) in [
            ("Fix login", "fix-login"),
            ("résumé parser", "resume-parser"),
            ("修复登录", "xiu-fu-deng-lu"),
            ("Don't ../../panic!", "dont-panic"),
            ("42", "lane-42"),
            ("???", "lane"),
            ("Make the settings page load faster on slow phones", "make-the-settings-page-load-faster-on"),
        ] {
            assert_eq!(Slug::from_title(title).as_str(), slug);
        }
    }

    #[test]
    fn an_explicit_slug_is_refused_rather_than_changed() {
        for bad in ["", "7", "Fix", "a/b", "-a", "a--b", &"a".repeat(41)] {
            assert_eq!(Slug::try_from(bad.to_owned()), Err(BadSlug(bad.into())), "{bad}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn every_variant_of_every_title_is_a_valid_slug(title in "\\PC{0,60}|[0-9 a]{30,60}|[0-9]{35,50}") {
            for slug in Slug::from_title(&title).variants().take(12) {
                prop_assert!(slug.0.len() <= Slug::MAX_LEN && !is_number(&slug.0), "{slug}");
                prop_assert_eq!(Slug::try_from(slug.0.clone()), Ok(slug));
            }
        }
    }
}
