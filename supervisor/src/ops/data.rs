//! A lane's own PostgreSQL and Redis databases.

use ccam_protocol::Lane;

use super::Job;
use crate::failure::Result;
use crate::host::Host;
use crate::profile::Profile;
use crate::profile::variables::{self, Variables};
use crate::requester::Requester;

/// Gives the lane what its profile asks for and it lacks. True if a fresh database was just made.
pub fn ensure(_job: &Job, _lane: &Lane, _profile: &Profile, _is_trusted: bool) -> Result<bool> {
    Ok(false)
}

/// Contacts no server. What the profile asks for and the lane lacks is empty.
pub fn variables(
    _host: &Host,
    _requester: &Requester,
    _lane: &Lane,
    profile: &Profile,
    _is_trusted: bool,
) -> Result<Variables> {
    Ok(variables::withheld(Some(&profile.keys)))
}
