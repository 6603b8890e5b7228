"""Any program that uses Anthropic's, OpenAI's or Google's SDK."""

from collections.abc import Sequence

from toolbridge.cli.clients.access import Access, Launch
from toolbridge.cli.clients.notes import LIVE, lost_search


def sdk(access: Access, arguments: Sequence[str] = ()) -> Launch:
    """Point the SDKs at the bridge. Nothing is known of the model that the program will ask for."""
    routes = [access.router.destination(route, route.model) for route in access.router.routes]
    env = sdk_variables(access) | google_variables(access)
    return Launch(env, notes=[note for route in routes for note in lost_search(route, LIVE)])


def sdk_variables(access: Access) -> dict[str, str]:
    return {
        "ANTHROPIC_BASE_URL": access.url,
        "ANTHROPIC_API_KEY": access.key,
        "OPENAI_BASE_URL": f"{access.url}/v1",
        "OPENAI_API_KEY": access.key,
    }


def google_variables(access: Access) -> dict[str, str]:
    return {"GOOGLE_GEMINI_BASE_URL": access.url, "GEMINI_API_KEY": access.key}
