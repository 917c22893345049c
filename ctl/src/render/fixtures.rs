//! What the tests of the commands' views and of the dashboard start from.

use ccam_protocol::*;

pub fn listed(id: u32, title: &str) -> Listed {
    let slug = Slug::from_title(title);
    let lane = Lane {
        id: LaneId(id),
        title: title.into(),
        host: format!("{slug}.localhost"),
        kind: Kind::Managed,
        cwd: format!("/home/me/lanes/shop__{slug}").into(),
        branch: Some(format!("feat/{slug}")),
        source_repo: Some("/home/me/shop".into()),
        base_branch: Some("main".into()),
        status: Status::Idle,
        stage: None,
        notes: None,
        slot: None,
        ports: [("web".into(), 3000 + id as u16)].into(),
        created_at: 0,
        slug,
    };
    Listed { git: Some(GitCounts::default()), ..Listed::new(lane, StackState::Down) }
}

pub fn facts(blocked: &[Blocker], fingerprint: &str) -> Preflight {
    Preflight {
        action: Action::Remove,
        lane: LaneId(1),
        slug: Slug::from_title("Fix login"),
        kind: Kind::Managed,
        branch: Some("feat/fix-login".into()),
        head: Some("1a2b3c4d5e".into()),
        counts: Counts { dirty: 1, ..Counts::default() },
        samples: Samples { dirty: vec!["src/login.rs".into()], ..Samples::default() },
        blocked: blocked.into(),
        warnings: vec![],
        findings: vec![],
        stops: vec![],
        drops: vec![],
        not_undoable: vec![],
        database: None,
        databases: Vec::new(),
        redis_db: None,
        redis_keys: None,
        fingerprint: fingerprint.into(),
    }
}
