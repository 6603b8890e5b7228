"""Small damage to JSON and to streams, for the fuzz tests."""

import json
from base64 import urlsafe_b64decode, urlsafe_b64encode
from copy import deepcopy

from hypothesis import strategies as st

ODD = [
    *(None, True, False, 0, 1, -1, 2**70, 0.5, 1e308),
    *("", " ", "x", "{", "{}", "[]", "a\r\nb", "\udc8d", "\ue200", "https://[", "data:", "tb1.e30="),
    *([], [None], [[]], ["x"], [1], [{}], {}, {"type": "x"}, {"type": []}, {"x": {"y": 1}}),
]


def places(value):
    """Each container in `value`, with each of its keys."""
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@st.composite
def mutated(draw, original):
    """A copy with up to three values removed, repeated, moved, or replaced by an odd one or by another of its own."""
    value = deepcopy(original)
    chance = draw(st.randoms(use_true_random=True))  # uniform, where Hypothesis would favour the first few places
    for _ in range(draw(st.integers(1, 3))):
        if not (everywhere := list(places(value))):
            break
        outer = [(holder, key) for holder, key in everywhere if holder is value]
        holder, key = chance.choice(outer if chance.random() < 0.25 else everywhere)
        match chance.choice(["remove", "odd", "odd", "borrow", "namesake", "repeat", "move"]):
            case "remove":
                del holder[key]
            case "repeat" if isinstance(holder, list):
                holder.insert(chance.randint(0, len(holder)), deepcopy(holder[key]))
            case "move" if isinstance(holder, list):
                holder.insert(chance.randint(0, len(holder) - 1), holder.pop(key))
            case "borrow" | "namesake" as how:
                other, its_key = chance.choice([place for place in everywhere if how == "borrow" or place[1] == key])
                holder[key] = deepcopy(other[its_key])
            case _:
                holder[key] = deepcopy(chance.choice(ODD))
    return value


def envelopes(value):
    """The places in `value` that hold one of the bridge's envelopes."""
    return [(holder, key) for holder, key in places(value) if str(holder[key]).startswith(("tb1.", "tb1x"))]


@st.composite
def with_a_mutated_envelope(draw, original):
    """A copy in which one envelope still opens, and holds mutated contents."""
    value = deepcopy(original)
    holder, key = draw(st.sampled_from(envelopes(value)))
    prefix, contents = holder[key][:4], json.loads(urlsafe_b64decode(holder[key][4:]))
    change = (
        with_a_mutated_envelope if envelopes(contents) and draw(st.booleans()) else mutated
    )  # a signature holds some
    holder[key] = prefix + urlsafe_b64encode(encoded(draw(change(contents)))).decode()
    return value


@st.composite
def damaged(draw, data):
    """`data` with up to three runs of its bytes replaced."""
    chance = draw(st.randoms(use_true_random=True))
    scraps = [b"", b"\n", b"\n\n", b"\r", b"\0", b"\xff", b"\xef\xbb\xbf", b":", b"data:", b"event: error\n", b"\\u"]
    for _ in range(draw(st.integers(1, 3))):
        start = chance.choice([chance.randint(0, len(data)), data.find(b"\n", chance.randint(0, len(data))) + 1])
        scrap = draw(st.sampled_from([*scraps, b"data: [DONE]\n\n", b"[" * 300, b"9" * 5000]) | st.binary(max_size=5))
        data = data[:start] + scrap + data[start + chance.choice([0, 0, 1, 5, 200]) :]
    return data


def encoded(value):
    """With lone surrogates as escapes, which is how they travel."""
    return json.dumps(value).encode()
