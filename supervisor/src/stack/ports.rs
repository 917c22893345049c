//! Which slot and which ports a lane gets.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use ccam_protocol::{Code, Error, Ports};
use socket2::{Domain, Socket, Type};

use crate::failure::Result;
use crate::process::{self, Occupant};
use crate::profile::PortSpec;

const TRIES: u16 = 10;
const STEP: u16 = 100;

/// The ports that browsers will not connect to, as the Fetch standard lists them.
const REFUSED_BY_BROWSERS: [u16; 82] = [
    1, 7, 9, 11, 13, 15, 17, 19, 20, 21, 22, 23, 25, 37, 42, 43, 53, 69, 77, 79, 87, 95, 101, 102, 103, 104, 109, 110,
    111, 113, 115, 117, 119, 123, 135, 137, 139, 143, 161, 179, 389, 427, 465, 512, 513, 514, 515, 526, 530, 531, 532,
    540, 548, 554, 556, 563, 587, 601, 636, 989, 990, 993, 995, 1719, 1720, 1723, 2049, 3659, 4045, 4190, 5060, 5061,
    6000, 6566, 6665, 6666, 6667, 6668, 6669, 6679, 6697, 10080,
];

pub struct Wish<'a> {
    pub slot: u16,
    pub declared: &'a [PortSpec],
    pub held: &'a Ports,
    /// The lane's stack is down, so a port that it held and that is busy has been taken by someone else.
    pub is_down: bool,
}

/// A port is base + slot, or steps aside by hundreds. One that the lane holds is kept while it is free.
pub fn choose(wish: &Wish, mut reserved: HashSet<u16>, is_free: impl Fn(u16) -> bool) -> Result<Ports> {
    let candidates = |spec: &PortSpec| {
        let first = spec.base.checked_add(wish.slot);
        (0..TRIES).filter_map(move |tried| first?.checked_add(tried * STEP))
    };
    let mut chosen = wish.held.clone();
    if wish.is_down {
        chosen.retain(|name, port| {
            let fits = |spec: &PortSpec| spec.name == *name && candidates(spec).any(|it| it == *port);
            wish.declared.iter().any(fits) && is_free(*port)
        });
    }
    reserved.extend(chosen.values());
    for spec in wish.declared {
        if !chosen.contains_key(&spec.name) {
            let is_usable =
                |port: &u16| !reserved.contains(port) && !REFUSED_BY_BROWSERS.contains(port) && is_free(*port);
            let port = candidates(spec).find(is_usable).ok_or_else(|| all_busy(spec, candidates(spec).collect()))?;
            reserved.insert(port);
            chosen.insert(spec.name.clone(), port);
        }
    }
    // A running stack keeps a port that is no longer declared, which goes last.
    chosen.sort_by_cached_key(|name, _| wish.declared.iter().take_while(|spec| spec.name != *name).count());
    Ok(chosen)
}

fn all_busy(spec: &PortSpec, tried: Vec<u16>) -> Error {
    let held = tried
        .iter()
        .find_map(|port| Some(format!("; {port} is held by {}", describe(Some(&process::occupant(*port)?)))));
    let tried: Vec<_> = tried.iter().map(u16::to_string).collect();
    let fact = format!(
        "no free port for '{}': {} are all busy or reserved{}",
        spec.name,
        tried.join(", "),
        held.unwrap_or_default()
    );
    Error::new(Code::PortBusy, fact)
        .hint(format!("free one of them, or set another PORT_BASE_{} in profile.env", spec.name))
}

pub fn describe(occupant: Option<&Occupant>) -> String {
    occupant.map_or("another user's process".into(), |it| format!("{} (pid {})", it.name, it.pid))
}

/// Binds as a server would, but never listens. That also finds a port that an outgoing connection has taken.
pub fn is_free(port: u16) -> bool {
    let bind = |address: IpAddr| {
        let address = SocketAddr::new(address, port);
        let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
        socket.set_reuse_address(true)?;
        socket.bind(&address.into())
    };
    let addresses: [IpAddr; 4] = [
        Ipv4Addr::UNSPECIFIED.into(),
        Ipv4Addr::LOCALHOST.into(),
        Ipv6Addr::UNSPECIFIED.into(),
        Ipv6Addr::LOCALHOST.into(),
    ];
    !addresses.into_iter().any(|address| bind(address).is_err_and(|cause| cause.kind() == ErrorKind::AddrInUse))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn specs(bases: &[u16]) -> Vec<PortSpec> {
        bases.iter().enumerate().map(|(place, &base)| PortSpec { name: format!("p{place}"), base }).collect()
    }

    fn first(base: u16, slot: u16, held: Option<u16>, busy: &[u16]) -> Result<u16> {
        let held = held.map(|port| ("p0".to_owned(), port)).into_iter().collect();
        let wish = Wish { slot, declared: &specs(&[base]), held: &held, is_down: true };
        choose(&wish, HashSet::new(), |port| !busy.contains(&port)).map(|ports| ports["p0"])
    }

    #[test]
    fn a_port_steps_aside_and_then_stays_where_it_is() {
        assert_eq!(first(3000, 1, None, &[]), Ok(3001));
        assert_eq!(first(3000, 1, Some(3001), &[3001, 3101]), Ok(3201));
        assert_eq!(first(3000, 1, Some(3201), &[]), Ok(3201));
        assert_eq!(first(8000, 1, Some(3201), &[]), Ok(8001), "the base was edited");
        assert_eq!(first(4000, 45, None, &[]), Ok(4145), "browsers refuse 4045");
        let all: Vec<_> = (0..10).map(|step| 3001 + 100 * step).collect();
        assert_eq!(first(3000, 1, None, &all).unwrap_err().code, Code::PortBusy);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_port_is_given_twice(bases in prop::collection::vec(prop::sample::select(vec![3000, 3001, 3100]), 1..4), lanes in 1..20u16) {
            let mut given = HashSet::new();
            for slot in 1..=lanes {
                let wish = Wish { slot, declared: &specs(&bases), held: &Ports::new(), is_down: true };
                for port in choose(&wish, given.clone(), |_| true).unwrap().into_values() {
                    prop_assert!(given.insert(port));
                }
            }
        }
    }
}
