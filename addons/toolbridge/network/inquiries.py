"""Carrying out an inquiry: each of its questions goes through the pool, with a time limit."""

import asyncio
import os
from collections.abc import Mapping

from toolbridge.discovery.inquiry import Answer, Inquiry, Question
from toolbridge.model.json import Malformed
from toolbridge.network.pool import NetworkSettings, NoReply, Pool
from toolbridge.network.proxies import Proxies
from toolbridge.network.trust import Trust


async def carry_out[T](inquiry: Inquiry[T], base_url: str, headers: Mapping[str, str], pool: Pool) -> T | None:
    """The inquiry's result, or None if the server is not of the expected kind. Raises NoReply and TimeoutError."""
    try:
        question = next(inquiry)
        while True:
            answer = await _ask(question, base_url, headers, pool)
            question = inquiry.send(answer)
    except StopIteration as end:
        result: T = end.value
        return result
    except Malformed:
        return None


def pool_from_environment() -> Pool:
    """A pool for a process with no mitmproxy. It heeds the usual variables for proxies and authorities."""
    authorities = os.environ.get("SSL_CERT_FILE", "")
    trust = Trust(
        extra_file=authorities if os.path.isfile(authorities) else None,
        extra_folder=os.environ.get("SSL_CERT_DIR") or None,
    )
    return Pool(NetworkSettings(Proxies.from_environment(), trust))


async def _ask(question: Question, base_url: str, headers: Mapping[str, str], pool: Pool) -> Answer:
    method, url, sent = question.method, question.url_at(base_url), question.data
    headers = {**headers, **question.headers}
    async with asyncio.timeout(question.seconds):
        try:
            status, data = await pool.fetch(method, url, headers, sent, new_connection=False)
        except NoReply as error:
            if not error.stale:
                raise
            status, data = await pool.fetch(method, url, headers, sent)
    return Answer.read(status, data)
