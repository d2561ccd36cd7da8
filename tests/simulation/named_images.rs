//! An image that was asked for by name passes the same checks as one that was chosen.

use inferx_refresh::{Cause, Outcome, Request};
use inferx_registry::{ImagePolicies, ImagePolicy, PolicyRule};

use crate::world::*;

fn stops_unless_waived(
    world: &World,
    image: &str,
    why: &str,
    waive: fn(Request) -> Request,
    other: fn(Request) -> Request,
) {
    let request = Request::new(FAMILY).with_target(image.parse().unwrap());
    let stopped = world.run(&other(request.clone()), |_| false).unwrap().cause.unwrap();
    assert!(matches!(stopped, Cause::ImageInDoubt(_)) && stopped.sentence().en.contains(why), "{stopped:?}");
    assert_eq!(world.runs.attempts().0, 0);

    let waived = world.run(&waive(request), |_| false).unwrap();
    assert_eq!(waived.outcome(), Some(Outcome::Validated));
    assert!(waived.waivers[0].en.contains(why));
    let body = waived.pull_request.unwrap().body;
    assert!(body.split("<details>").next().unwrap().contains("**Waived:**"), "{body}");
}

#[test]
fn a_held_image_needs_its_own_waiver() {
    let policies = [
        (ImagePolicy::default().with_hold("a tokenizer bug"), "a tokenizer bug"),
        (ImagePolicy::default().with_ignored(["v0.5.19*"]).unwrap(), "ignored"),
        (ImagePolicy::default().with_allowed("<0.5.19").unwrap(), "outside the allowed"),
    ];
    for (policy, why) in policies {
        let images = ImagePolicies::default().with_rule(PolicyRule::new(policy));
        let world = World::healthy().with_policy(|policy| policy.with_images(images));
        stops_unless_waived(
            &world,
            NEW,
            why,
            |it| it.with_allow_held(true),
            |it| it.with_allow_mismatch(true),
        );
    }
}

#[test]
fn an_image_whose_labels_contradict_its_tag_needs_its_own_waiver() {
    let (world, image) = (World::healthy(), "lmsysorg/sglang:nightly-dev-cu13-20260821-f825d729");
    world.images.push(image, Some("0bcd822"));
    stops_unless_waived(
        &world,
        image,
        "f825d729",
        |it| it.with_allow_mismatch(true),
        |it| it.with_allow_held(true),
    );
}
