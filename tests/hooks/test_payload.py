import io
import json

from hypothesis import given
from hypothesis import strategies as st

from memloop.hooks import payload

WORDS = st.lists(st.sampled_from(["a ", "é ", "😀", "\n", '"', "\\", " "]), min_size=1, max_size=6).map("".join)


@given(WORDS, st.integers(1, 400), st.booleans())
def test_long_strings_lose_only_their_middle(words, times, escaped):
    output = f"start {words * times} end"
    data = json.dumps({"first": output, "code": 3, "second": output}, ensure_ascii=escaped).encode()
    original, payload.CHUNK = payload.CHUNK, 64
    try:
        found = payload.read(io.BytesIO(data))
    finally:
        payload.CHUNK = original
    assert list(found) == ["first", "code", "second"] and found["code"] == 3
    for kept in (found["first"], found["second"]):
        assert kept.startswith("start ") and kept.endswith(" end") and set(kept) <= set(output)


def test_little_is_kept_of_a_huge_output():
    data = json.dumps({"output": 'compiling "one" more file\n' * 400_000}).encode()
    assert len(payload.read(io.BytesIO(data))["output"]) < 5 * payload.CHUNK
