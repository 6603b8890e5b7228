"""The names under which a client is given the routes' models, so that its screen says who answers."""

from toolbridge.cli.clients.access import Access
from toolbridge.config.routing import Destination, Router, is_glob


def true_name(router: Router, model: str, known: str | None = None) -> str:
    """A name that says who answers for `model`, and is routed just as `model` is. Failing that, `model` itself.

    The client knows the ways of the models whose names start with `known`, so those go without their upstream.
    """
    route = router.find(model)
    if route is None or route.targets[0].model == model:
        return model
    first = route.targets[0]
    spellings = [str(first)]
    if known and first.model.startswith(known):
        spellings.insert(0, first.model)
    return next((name for name in spellings if route.serves_like(router.find(name))), model)


def choices(router: Router, known: str | None = None) -> list[str]:
    """The names for a client's model picker: the catch-all's targets, and then what the other routes serve."""
    usual = [spec.strip() for spec in router.catch_all.to] if router.catch_all else []
    targets = sorted(router.nameable(), key=lambda spec: spec not in usual)
    literal = [route.model for route in router.routes if not is_glob(route.model)]
    return list(dict.fromkeys(true_name(router, name, known) for name in [*targets, *literal]))


def label(router: Router, model: str) -> str:
    """What to show for a name: the target that answers, unless that is the very model that was named."""
    route = router.find(model)
    if route is None or route.targets[0].model == model:
        return model
    return str(route.targets[0])


def description(route: Destination) -> str:
    """A line for a picker, under a model's name."""
    fallbacks = "".join(f", then {target}" for target in route.targets[1:])
    return f"Through toolbridge to {route.targets[0]}{fallbacks}"


def still_wanted(access: Access, saved: object) -> str | None:
    """The model in a client's settings, unless it names a target and the user has now chosen one with --to.

    Clients save each pick as their default, and an old pick must not defeat --to.
    """
    if not saved or not isinstance(saved, str):
        return None
    if access.has_chosen_target and access.router.answerer(saved) == saved:
        return None
    return saved
