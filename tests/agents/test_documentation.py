import pytest

from memloop.agents import load


def found(target):
    return sorted(
        (one.finding.line, one.finding.pattern) for one in load("documentation-analyzer").run(target).findings
    )


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("text\nmore [a](gone.md)\n", [(2, "broken-link: to a .md file")]),
        ('<p>\n<img src="gone.png">\n</p>\n', [(2, "broken-link: to a .png file")]),
        ("---\ntitle: T\n---\n[a][r]\n\n[r]: #gone\n", [(4, "broken-anchor: on the same page")]),
        ("[a](other.md#gone)\n", [(1, "broken-anchor: on another page")]),
        ("# A\n### B\n", [(2, "skipped-heading: h1 to h3")]),
        ("# A\n## Misc\n##\n", [(2, "unclear-heading: vague"), (3, "unclear-heading: empty")]),
        ("# A\n## Use\n## Use\n", [(3, "unclear-heading: repeated")]),
        ("Follow these steps:\n\n- Open it\n- Shut it\n", [(3, "unnumbered-steps: bullets")]),
        ("First, open it. Then shut it.\n\nFinally, leave.\n", [(1, "unnumbered-steps: prose")]),
        ("# Tutorial\n\nSet it up and use it.\n", [(1, "no-example: tutorial")]),
    ],
)
def test_a_fault_is_found_on_its_line(repo, write, page, expected):
    write("other.md", "# Another page\n")
    write("page.md", page)
    assert found(repo) == expected


@pytest.mark.parametrize(
    "page",
    [
        "[a](other.md#whats-new--old) [b](other.md#whats-new-old) [c](other.md#again-1) [d](other.md#Named)",
        "[a](other.md#custom) [b](other.md#安装) [c](other.md#L3) [d](#) [e](other.md?plain=1)",
        "[a](other) [b](other.html#again) [c](../other/) [d](a%20b.txt) [e](.) [f](api.md#anything)",
        "[a](https://example.invalid/x) [b](/root) [c](../../../issues) [d]({{base}}/x) [e](IMG_URL/x.png)",
        "`[a](gone.md)`\n\n```\n[a](gone.md)\n# A\n### B\n```\n\n<!-- <a href='gone.md'> -->",
        "# A\n## B\n### Example\n## C\n### Example",
        "Follow these steps:\n\n1. First, open it\n2. Then shut it\n\nIt has:\n\n- a door\n- a roof",
        "# Tutorial\n\nRun this:\n\n    make",
        "# Tutorials and a quickstart\n\n- [One](other.md)",
    ],
)
def test_sound_pages_pass(repo, write, page):
    write(
        "docs/other.md",
        "# What's new & old\n## Again\n# B {#custom}\n## Again\n## 安装\n<a id='Named'></a>\n",
    )
    write("docs/api.md", "::: package.module\n")
    write("docs/a b.txt", "")
    write("docs/page.md", page)
    assert found(repo) == []


def test_a_link_breaks_when_a_page_outside_the_target_changes(repo, write):
    write("docs/page.md", "[a](../README.md#install-it)\n")
    write("README.md", "# Install it\n")
    assert found(repo / "docs") == []
    write("README.md", "# Installit\n")
    report = load("documentation-analyzer").run(repo / "docs")
    assert report.examined == 0
    assert report.findings[0].finding.message.endswith("did you mean #installit?")
