"""Getting a usable credential for a request, which can mean refreshing a ChatGPT login first.

A refresh is a task of its own, which requests only wait for. Neither a client that hangs up nor a bridge that is told
to stop cuts it short, because the new tokens would be lost. `config/login_store.py` has the steps that keep them safe.
"""

import asyncio
import logging
from collections.abc import Awaitable, Mapping
from contextlib import suppress
from dataclasses import replace

from mitmproxy import ctx

from toolbridge.config import grant
from toolbridge.config.credentials import Credential, Keyring, uses_login
from toolbridge.config.login import HalfWritten, Login, login_path
from toolbridge.config.login_store import LoginStore, store_at
from toolbridge.model.errors import Code, Failure
from toolbridge.network.pool import NoReply, Pool
from toolbridge.profile.sections import Connection
from toolbridge.proxy.state import State

logger = logging.getLogger("toolbridge")

# All in seconds.
REFRESH_MARGIN = 60  # a token is refreshed this long before it expires
GRANT_TIMEOUT = 60  # generous, since giving up on the answer can lose the new tokens
LOCK_TIMEOUT = GRANT_TIMEOUT + 5  # another bridge holds the lock for one grant
PATIENCE = 3  # for a wait that is not needed yet: for a new token while the old one works, or to save again
CODEX_WRITE_TIME = 0.2  # how long Codex is given to finish writing the file
SAVE_INTERVAL = 1  # between tries at saving

# These belong to the process and not to the addon, so that they outlive a reload of the script.
_refreshes: dict[tuple[LoginStore, str], asyncio.Task[Failure | None]] = {}  # by the access token that each replaces
_savers: dict[LoginStore, asyncio.Task[None]] = {}


async def usable_credential(
    keyring: Keyring,
    connection: Connection,
    pool: Pool,
    clients_own: Mapping[str, str] | None = None,
    rejected: str | None = None,
) -> Credential:
    """The credential to send. A login is refreshed first if its token is about to expire, or is the `rejected` one.

    Cancelling this leaves the refresh running.
    """
    credential = await _read(keyring, connection, clients_own)
    token = credential.login_token
    if token is None:
        return credential
    store = store_at(login_path(connection))
    if store.has_unsaved:
        _save_in_background(store)
    seconds_left = 0 if token == rejected else credential.seconds_left
    if seconds_left > REFRESH_MARGIN:
        return credential

    refresh = _shared_refresh(store, connection, token, pool)
    if seconds_left > 2 * PATIENCE:
        await asyncio.wait([refresh], timeout=PATIENCE)
        return await _read(keyring, connection, clients_own)
    failure = await asyncio.shield(refresh)
    credential = await _read(keyring, connection, clients_own)
    still_works = credential.login_token != rejected and credential.seconds_left > 0
    if failure and not still_works:
        raise replace(failure)  # a copy, since each request adds to its own
    return credential


async def _read(keyring: Keyring, connection: Connection, clients_own: Mapping[str, str] | None) -> Credential:
    try:
        return keyring.credential(connection, clients_own)
    except HalfWritten:
        await asyncio.sleep(CODEX_WRITE_TIME)
        return keyring.credential(connection, clients_own)


class LoginKeeper:
    """The sub-addon that finishes, at start-up and at shutdown, what a refresh has left undone."""

    def __init__(self, state: State) -> None:
        self._state = state

    def running(self) -> None:
        """Save what a killed bridge left behind. Codex needs it too, so this does not wait for a request."""
        for target in self._state.router.targets():
            if uses_login(target.connection):
                _recover(store_at(login_path(target.connection)))

    def done(self) -> Awaitable[None] | None:
        """A reloaded script is told this too. The tasks then simply go on."""
        return finish_refreshes() if _is_stopping() else None


def _recover(store: LoginStore) -> None:
    """Save a leftover login, or remove it if it is outdated. Only a readable `auth.json` can tell which."""
    with suppress(Failure):
        store.read()
        if store.spares():
            _save_in_background(store)


def _is_stopping() -> bool:
    """Whether mitmproxy is stopping. `toolbridge check --live` runs without one."""
    return hasattr(ctx, "master") and ctx.master.should_exit.is_set()


async def finish_refreshes() -> None:
    """Wait for the running refreshes, and make a last try at saving."""
    if _refreshes:
        logger.warning("toolbridge: waiting for the ChatGPT login's refresh to end. Killing the bridge would lose it.")
        await asyncio.wait(_refreshes.values())
    for store, saver in list(_savers.items()):
        saver.cancel()
        try:
            await _save(store)
        except OSError as error:
            logger.warning(f"toolbridge: {_cannot_save(store, error)} If ChatGPT rejects the login, run `codex login`.")


# Refreshing


def _shared_refresh(
    store: LoginStore, connection: Connection, stale_token: str, pool: Pool
) -> asyncio.Task[Failure | None]:
    """The one task that replaces `stale_token`. It returns its failure, because nobody may be left to catch it."""

    async def run() -> Failure | None:
        try:
            await _refresh(store, connection, stale_token, pool)
        except Failure as failure:
            logger.warning(failure)
            return failure
        return None

    key = store, stale_token
    if key not in _refreshes:
        _refreshes[key] = asyncio.create_task(run())
        _refreshes[key].add_done_callback(lambda _: _refreshes.pop(key))
    return _refreshes[key]


async def _refresh(store: LoginStore, connection: Connection, stale_token: str, pool: Pool) -> None:
    """Replace `stale_token`, unless Codex or another bridge already has."""
    try:
        async with store.lock(LOCK_TIMEOUT):
            login = store.read()
            if login.access_token == stale_token:
                store.save()  # no token is spent while an earlier successor is unsaved
                await _spend(store, connection, login, pool)
    except TimeoutError as error:
        raise grant.failed_for_now(f"another bridge holds {store.path}.lock") from error
    except OSError as error:
        problem = f"the ChatGPT login was not refreshed, because {_cannot_save(store, error)}"
        raise Failure(Code.missing_key, f"{problem} Make room there, or make it and its folder writable.") from error
    finally:
        if store.has_unsaved:
            _save_in_background(store)


async def _spend(store: LoginStore, connection: Connection, login: Login, pool: Pool) -> None:
    """Trade the refresh token for its successor, once it is known that the successor can be saved."""
    if _is_stopping():
        raise Failure(Code.shutting_down, "the bridge is stopping.")
    url, body = grant.write_request(connection, login)
    try:
        store.reserve(login)
        store.keep(login, grant.read_answer(*await _post(url, body, pool)))
    except Failure as failure:
        if failure.code is Code.login_expired:
            await asyncio.sleep(CODEX_WRITE_TIME)  # Codex may have spent the token first, and be about to save
        raise
    finally:
        try:
            store.save()
        except OSError as error:
            logger.warning(
                f"toolbridge: {_cannot_save(store, error)} The new login is in use, and will be saved later."
            )


# Saving later


def _save_in_background(store: LoginStore) -> None:
    """Try to save, again and again for as long as the store holds an unsaved login."""

    async def retry() -> None:
        while True:
            with suppress(OSError):
                await _save(store)
            if not store.has_unsaved:
                return
            await asyncio.sleep(SAVE_INTERVAL)

    if store not in _savers:
        _savers[store] = asyncio.create_task(retry())
        _savers[store].add_done_callback(lambda _: _savers.pop(store))


async def _save(store: LoginStore) -> None:
    async with store.lock(timeout=PATIENCE):
        store.save()


def _cannot_save(store: LoginStore, error: OSError) -> str:
    return f"{store.path} cannot be saved: {error.strerror or error}."


# The one request


async def _post(url: str, body: bytes, pool: Pool) -> tuple[int, bytes]:
    """Post the grant once, and return the answer's status and body. No redirect may take the token elsewhere."""
    try:
        async with asyncio.timeout(GRANT_TIMEOUT):
            return await pool.fetch("POST", url, grant.HEADERS, body)
    except NoReply as error:
        raise grant.failed_for_now(str(error)) from error
    except Failure as failure:
        raise grant.failed_for_now(failure.message) from failure
    except TimeoutError as error:
        raise grant.failed_for_now(f"there was no answer in {GRANT_TIMEOUT} s") from error
