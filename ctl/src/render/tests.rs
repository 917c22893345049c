use ccam_protocol::*;
use insta::assert_snapshot;

use super::fixtures::{facts, listed};
use super::text::{Paint, is_harmful};
use super::{Line, lane, message, preflight, units};

const HOSTILE: &str = "a\x1b[2J\x1b]0;x\x07\u{9b}31m\r\u{202e}\u{2066}\x08\x7f\nz";

fn plain(lines: Vec<Line>) -> String {
    lines.iter().map(|line| line.paint(Paint::default())).collect::<Vec<_>>().join("\n")
}

fn lanes() -> [Listed; 2] {
    let mut wide = listed(12, "登录");
    wide.lane.stage = Some("审查中".into());
    wide.lane.title = "登录".repeat(9);
    [listed(1, "Fix login"), wide].map(|row| Listed { stack: StackState::Up, git: None, ..row })
}

#[test]
fn a_piped_table_is_aligned_and_whole() {
    assert_snapshot!(plain(lane::table(&lanes(), None)), @r"
    ID  SLUG       KIND     BRANCH          STATUS  STAGE   STACK  URL                              TITLE
    1   fix-login  managed  feat/fix-login  idle            up     http://fix-login.localhost:3001  Fix login
    12  deng-lu    managed  feat/deng-lu    idle    审查中  up     http://deng-lu.localhost:3012    登录登录登录登录登录登录登录登录登录
    ");
}

#[test]
fn a_table_fits_every_width() {
    for width in 1..140 {
        assert!(lane::table(&lanes(), Some(width)).iter().all(|line| line.width() <= width), "{width}");
    }
    assert_snapshot!(plain(lane::table(&lanes(), Some(80))), @r"
    ID  SLUG       KIND     STATUS  STAGE   STACK  URL
    1   fix-login  managed  idle            up     http://fix-login.localhost:3001
    12  deng-lu    managed  idle    审查中  up     http://deng-lu.localhost:3012
    ");
}

#[test]
fn a_terminal_gets_the_counts_in_one_column_and_repositories_are_named_when_there_are_several() {
    let mut lanes = [listed(1, "Fix login"), listed(2, "Rate limit the checkout API")];
    lanes[0].git = Some(GitCounts { dirty: 1, untracked: 1, unpushed: 2 });
    lanes[1].lane.source_repo = Some("/home/me/notes".into());
    assert_snapshot!(plain([Some(80), None].map(|width| lane::table(&lanes, width)).concat()), @r"
    ID  SLUG                         REPO   STATUS  GIT       STACK  URL
    1   fix-login                    shop   idle    ~1 +1 ↑2  down   :3001
    2   rate-limit-the-checkout-api  notes  idle    clean     down   :3002
    ID  SLUG                         REPO   KIND     BRANCH                            STATUS  DIRTY  UNTRACKED  UNPUSHED  STACK  URL                                                TITLE
    1   fix-login                    shop   managed  feat/fix-login                    idle    1      1          2         down   http://fix-login.localhost:3001                    Fix login
    2   rate-limit-the-checkout-api  notes  managed  feat/rate-limit-the-checkout-api  idle    0      0          0         down   http://rate-limit-the-checkout-api.localhost:3002  Rate limit the checkout API
    ");
}

#[test]
fn the_question_for_a_clean_lane_has_no_zeros_and_no_fingerprint() {
    let clean = Preflight { counts: Counts::default(), samples: Samples::default(), ..facts(&[], "f00d") };
    assert_snapshot!(plain(preflight::brief(&clean)), @r"
    lane  1 (fix-login) on feat/fix-login at 1a2b3c4d
    work  nothing dirty, untracked or unpushed
    ");
}

#[test]
fn a_url_that_does_not_fit_gives_way_to_its_port() {
    assert!(plain(lane::table(&lanes(), Some(50))).ends_with(":3012"));
}

#[test]
fn no_text_can_drive_the_terminal() {
    let mut row = listed(1, HOSTILE);
    let hostile = Some(HOSTILE.to_owned());
    row.lane =
        Lane { branch: hostile.clone(), stage: hostile.clone(), notes: hostile, cwd: HOSTILE.into(), ..row.lane };
    let log = Details::Log { log: HOSTILE.into(), lines: vec![HOSTILE.into()] };
    let error = Error::new(Code::Git, HOSTILE).hint(HOSTILE).details(log);
    let views = [lane::details(&row, 0), message::error(&error, None, 0), lane::table(&[row], None)];
    for line in views.concat() {
        assert!(!line.paint(Paint::default()).contains(is_harmful), "{line:?}");
    }
    assert_snapshot!(plain(vec![HOSTILE.into()]), @"a�[2J�]0;x��31m ���� z");
}

#[test]
fn a_url_is_a_link_only_while_it_is_whole() {
    let (url, paint) = (Line::url("http://a:1"), Paint { links: true, colour: false });
    assert_eq!(url.paint(paint), "\x1b]8;;http://a:1\x1b\\http://a:1\x1b]8;;\x1b\\");
    assert_eq!(url.truncated(6).paint(paint), "http:…");
}

#[test]
fn a_refusal_gives_the_fact_the_counts_and_the_way_out() {
    let facts = Preflight {
        lane: LaneId(3),
        slug: Slug::from_title("login"),
        branch: Some("feat/login".into()),
        counts: Counts { dirty: 3, unpushed: 1, ..Default::default() },
        samples: Samples { dirty: vec!["a.rs".into(), "b.rs".into()], ..Default::default() },
        warnings: vec![Warning::NoRemote],
        findings: vec![Finding { name: "no-remote".into(), message: "there is nowhere to push".into() }],
        stops: vec!["web".into(), "api".into()],
        ..facts(&[Blocker::UnpushedCommits], "f00d")
    };
    assert_snapshot!(plain(vec![preflight::question(&facts)]), @"Remove lane 3 (login)? `ccamctl undo login` brings it back.");
    let error =
        Error::new(Code::Unpushed, "cannot remove lane 3").hint("push first").details(Details::Preflight(facts.into()));
    assert_snapshot!(plain(message::error(&error, None, 0)), @r"
    error: cannot remove lane 3
      lane         3 (login) on feat/login at 1a2b3c4d
      dirty        3 files
                     a.rs
                     b.rs
                     and 1 more
      untracked    0 files
      unpushed     1 commit
      ignored      0 files
      stops        web
                   api
      warning      no-remote: there is nowhere to push
      blocked      unpushed-commits
      fingerprint  f00d
    hint: push first
    ");
}

#[test]
fn times_are_told_from_now() {
    let told = [-5, -60, -7_300, 7 * 86_400 - 5].map(|moment| units::relative(moment, 0));
    assert_eq!(told, ["just now", "1 minute ago", "2 hours ago", "in 7 days"]);
}

#[test]
fn a_repository_is_listed_by_the_name_that_selects_its_lanes() {
    for source in ["/home/me/shop.git", "/home/me/shop/.bare"] {
        let lane = Lane { source_repo: Some(source.into()), ..super::fixtures::listed(1, "Fix").lane };
        assert_eq!(super::lane::repository(&lane), Line::from("shop"));
        assert_eq!(lane.full_name().unwrap(), "shop/fix");
    }
}
