import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memloop.install.jsonc import JsonText

values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)
gaps = st.lists(st.sampled_from([" ", "\t", "\n", '// a "note", } \n', " /* ] , */", " /*\n*/"]), max_size=3)


@st.composite
def untidy_objects(draw):
    """An object with any spacing and comments between its tokens, and perhaps a trailing comma."""
    tokens = ["{"]
    for number, value in enumerate(draw(st.lists(values, min_size=1, max_size=3))):
        tokens += [f'"key{number}"', ":", json.dumps(value), ","]
    tokens[-1:] = draw(st.sampled_from([["}"], [",", "}"]]))
    source = "".join(token + "".join(draw(gaps)) for token in tokens)
    return source.replace("\n", draw(st.sampled_from(["\n", "\r\n"])))


@given(values, st.sampled_from([None, 2, "\t"]), st.booleans())
def test_reads_what_the_standard_library_writes(value, indent, ascii_only):
    assert JsonText(json.dumps(value, indent=indent, ensure_ascii=ascii_only)).root.value == value


@given(untidy_objects(), values)
def test_remove_reverses_append(source, value):
    document = JsonText(source)
    before = document.root.value
    document.append(document.root, "ours", value)
    assert document.root.value == before | {"ours": value}
    document.remove(document.root, document.find("ours"))
    assert document.source == source


@given(untidy_objects(), st.integers(0, 2))
def test_removing_any_member_leaves_the_others(source, position):
    document = JsonText(source)
    expected = dict(document.root.value)
    member = document.root.children[position % len(expected)]
    del expected[member.key]
    document.remove(document.root, member)
    assert document.root.value == expected


@pytest.mark.parametrize("indent", [2, 4, "\t", None])
def test_an_addition_is_laid_out_like_the_rest(indent):
    document = JsonText(json.dumps({"list": [1], "empty": {}}, indent=indent))
    document.append(document.find("list"), None, {"a": 2})
    document.append(document.find("empty"), "b", [{"c": 3}])
    assert document.source == json.dumps({"list": [1, {"a": 2}], "empty": {"b": [{"c": 3}]}}, indent=indent)


def test_a_comment_stays_with_its_line():
    document = JsonText('{\n  "a": 1 // why\n}')
    document.append(document.root, "b", 2)
    assert document.source == '{\n  "a": 1, // why\n  "b": 2\n}'


def test_of_two_members_with_one_name_the_last_counts():
    assert JsonText('{"a": 1, "a": 2}').find("a").value == 2


@pytest.mark.parametrize(
    "source",
    [
        "",
        "{",
        '{"a" 1}',
        "{a: 1}",
        "{1: 1}",
        '{"a": 1 "b": 2}',
        "[,]",
        "{} {}",
        "{} /*",
        '["\n"]',
        "[" * 5000,
    ],
    ids=lambda source: source[:16],
)
def test_broken_text_is_refused_with_its_line(source):
    with pytest.raises(ValueError, match="in line 1"):
        JsonText(source)
