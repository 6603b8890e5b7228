"""Storing a refreshed login in Codex's `auth.json`, so that no fault logs the user out.

A refresh token works once. From the moment it is spent, its successor is the only way into the account, for Codex too.
So a refresh takes these steps, under a lock that all bridges share:

1. `reserve` checks that `auth.json` can be written, and fills a spare file beside it with blanks.
2. The caller spends the token, and gives the new tokens to `keep`. From here on `read` returns the successor.
3. `save` writes the successor over the blanks, which needs no new space, and renames the spare file to `auth.json`.

A save that fails can be tried again. A spare file is named after the tokens that it replaces, so one that a killed
bridge left behind is picked up for just as long as `auth.json` holds those tokens.
"""

import glob
import hashlib
import json
import os
import shutil
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from toolbridge.config.grant import Tokens
from toolbridge.config.login import HalfWritten, Login, login_in, read_login
from toolbridge.model.errors import Failure

_ROOM_TO_GROW = 16 * 1024  # bytes, where all of Codex's tokens together take about 4 KB


@dataclass(frozen=True, slots=True, repr=False)
class _Unsaved:
    spent: Login
    successor: Login


class LoginStore:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._unsaved: _Unsaved | None = None

    @property
    def has_unsaved(self) -> bool:
        return self._unsaved is not None

    def read(self) -> Login:
        """The login to use: the one in the file, or its successor if that is not saved yet."""
        try:
            saved = read_login(self.path)
        except HalfWritten:
            if self._unsaved:
                return self._unsaved.successor
            raise
        if self._unsaved and self._unsaved.spent.has_tokens_of(saved):
            return self._unsaved.successor
        with suppress(Failure):  # there is no spare file, or only blanks are in it
            self._unsaved = _Unsaved(saved, read_login(self._spare_for(saved)))
            return self._unsaved.successor
        return saved

    def lock(self, timeout: float) -> AbstractAsyncContextManager[object]:
        """Keep other bridges from spending the same token. Codex takes no lock."""
        from filelock import AsyncFileLock  # slow to import, and seldom needed

        return AsyncFileLock(f"{self.path}.lock", timeout=timeout, run_in_executor=False)

    def reserve(self, login: Login) -> None:
        """Set aside the space for this login's successor. Raises OSError if it could not be saved."""
        os.close(os.open(self.path, os.O_WRONLY))
        size = len(_serialised(login)) + _ROOM_TO_GROW
        _pad(self._create_spare(login), size)
        if self.path.stat().st_dev != self.path.parent.stat().st_dev:
            _pad(self.path, size)  # it is mounted from another disk, and will be written in place

    def keep(self, spent: Login, granted: Tokens) -> None:
        """Hold the successor of `spent` in memory until it is saved."""
        document = spent.document | {
            "tokens": spent.document["tokens"] | granted,
            "last_refresh": datetime.now(UTC).isoformat().replace("+00:00", "Z"),
        }
        successor = login_in(document)
        assert successor, "a grant holds only tokens that fit a header"
        self._unsaved = _Unsaved(spent, successor)

    def save(self) -> None:
        """Save the successor if there is one, and then remove all spare files. After an OSError, nothing is lost."""
        with suppress(Failure):
            self.read()  # picks up a successor that a killed bridge left
        if self._unsaved and self._still_holds(self._unsaved.spent):
            self._write(self._unsaved)
        self._unsaved = None
        for spare in self.spares():
            with suppress(OSError):
                spare.unlink()

    def spares(self) -> list[Path]:
        return list(self.path.parent.glob(f".{glob.escape(self.path.name)}.after-*"))

    def _still_holds(self, spent: Login) -> bool:
        """False if Codex has meanwhile refreshed, logged in anew or logged out. Its word stands."""
        try:
            return read_login(self.path).has_tokens_of(spent)
        except HalfWritten:
            return True
        except Failure as failure:
            cause = failure.__cause__
            if isinstance(cause, OSError) and not isinstance(cause, FileNotFoundError):
                raise cause from None  # a file that cannot be read right now is no log-out
            return False

    def _write(self, unsaved: _Unsaved) -> None:
        content = _serialised(unsaved.successor)
        try:
            spare = self._create_spare(unsaved.spent)
            _overwrite(spare, content)
            os.replace(spare, self.path)
        except OSError:
            # A file that is mounted alone in a container cannot be replaced, but can be written, as Codex does.
            _overwrite(self.path, content)

    def _spare_for(self, login: Login) -> Path:
        digest = hashlib.sha256(json.dumps([login.access_token, login.refresh_token]).encode()).hexdigest()
        return self.path.with_name(f".{self.path.name}.after-{digest[:16]}")

    def _create_spare(self, login: Login) -> Path:
        """Make sure that the spare file exists, with the mode and owner of `auth.json`."""
        spare = self._spare_for(login)
        with suppress(FileExistsError):
            spare.touch(mode=0o600, exist_ok=False)
            shutil.copymode(self.path, spare)
            with suppress(OSError, AttributeError):  # a bridge that runs as root must leave the file to Codex's user
                original = self.path.stat()
                os.chown(spare, original.st_uid, original.st_gid, follow_symlinks=False)
        return spare


@cache
def store_at(path: Path) -> LoginStore:
    """The process's one store for this file, so that an unsaved login outlives a reload of the script."""
    return LoginStore(path)


def _serialised(login: Login) -> bytes:
    return json.dumps(login.document, indent=2).encode()


def _pad(path: Path, size: int) -> None:
    """Grow the file to `size` with blanks, which JSON ignores."""
    with path.open("ab") as file:
        file.write(b" " * (size - file.tell()))
        file.flush()
        os.fsync(file.fileno())


def _overwrite(path: Path, content: bytes) -> None:
    """Write into the space that the file already has. Emptying it first would give that space away."""
    _pad(path, len(content))
    with path.open("r+b") as file:
        file.write(content.ljust(path.stat().st_size))
        file.truncate(len(content))
        os.fsync(file.fileno())
