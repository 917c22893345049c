//! The one word of a shell command that is kept. Where that word is in doubt, none is.

const MAX_LENGTH: usize = 64;

pub fn name(command: &str) -> Option<String> {
    for word in shlex::Shlex::new(command) {
        if word.contains('=') {
            // After one of these, the next word may still be part of the value.
            if word.contains(['$', '`', '(', '[', '<', '>']) {
                return None;
            }
            continue;
        }
        let path = word.split([';', '|', '&', '<', '>']).next()?;
        let is_plain = path.chars().all(|c| c.is_alphanumeric() || "._+-/~".contains(c));
        let name = path.rsplit('/').next().filter(|name| is_plain && (1..=MAX_LENGTH).contains(&name.len()));
        return name.map(Into::into);
    }
    None
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn the_program_is_found_behind_assignments_and_comments() {
        for (command, program) in [
            ("npm test", Some("npm")),
            ("  A=1 B='x y' /usr/bin/curl -H secret", Some("curl")),
            ("# the key is secret\nls;echo secret", Some("ls")),
            ("TOKEN=secret", None),
            ("'a secret", None),
            ("", None),
        ] {
            assert_eq!(name(command).as_deref(), program, "{command}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_value_or_argument_passes_for_the_program(
            command in r#"(K\+?=(zz|'zz zz'|"zz \\" zz"|zz\\ zz|\$\(zz zz\)|`zz zz`|\(zz zz\)|\$\{K:- zz \}|\$'zz\\' zz'|"\$\(zz " zz "\)") ){0,3}make( zz)*"#
        ) {
            prop_assert!(name(&command).is_none_or(|name| name == "make"));
        }
    }
}
