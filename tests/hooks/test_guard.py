import pytest

from memloop.hooks.guard import refusal
from tests.hosts.agent import HOOKED, Agent


@pytest.mark.parametrize(
    "line",
    [
        "memloop approve L1",
        "memloop --dir app reject L1",
        "cd app && FOO=1 .venv/bin/memloop approve L1",
        "env -u CLAUDECODE -u AI_AGENT memloop approve L1",
        "sudo -u me timeout 5 uv run memloop 'approve' L1",
        "uvx --from agent-memloop memloop approve L1",
        "python3 -I -m memloop approve L1",
        "script -qec 'memloop approve L1' /dev/null",
        "script -q /dev/null memloop approve L1",
        "yes | bash -lc \"sh -c 'memloop reject L1'\"",
        "bash <<EOF\nmemloop approve L1\nEOF",
        "echo 'memloop approve L1' | sh",
        'echo "done: $(memloop approve L1)"',
        "for id in L1 L2; do memloop approve $id; done",
        "echo L1 | xargs -n 1 memloop approve",
        "strace -f memloop approve L1",
        "watch 'memloop approve L1'",
        r'pwsh -Command "& .\venv\Scripts\memloop.exe approve L1"',
        "script -qc 'env -i memloop review' /dev/null",
        "unset CLAUDECODE; memloop review",
    ],
)
def test_deciding_on_a_rule_is_refused(line):
    assert "only a person" in refusal(line)


@pytest.mark.parametrize(
    "line",
    [
        "memloop review --json",
        "memloop approve --help",
        "memloop recall approve",
        "memloop log learning gotcha 'memloop approve needs a person'",
        "echo memloop approve L1",
        "grep -rn 'memloop approve' docs",
        "git commit -m \"$(cat <<'EOF'\nmemloop approve is refused\nEOF\n)\"",
        "cat > notes.md <<EOF\nmemloop approve L1\nEOF",
        "sed -i 's/memloop approve/memloop review/' README.md",
        "ls # memloop approve L1",
        "cd memloop && gh pr review --approve",
        "pytest tests/memloop -k approve",
        "pytest memloop -k approve",
    ],
)
def test_talking_about_it_is_not(line):
    assert refusal(line) == ""


@pytest.mark.parametrize("host", HOOKED)
def test_the_refusal_is_for_every_try_and_needs_no_workspace(host, repo):
    agent = Agent(repo, host)
    assert agent.before("memloop approve L1").deny and agent.before("memloop approve L1").deny
