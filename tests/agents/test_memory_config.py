from pathlib import Path

import pytest

import memloop.agents
from memloop import MemloopError
from memloop.agents import MemoryConfig, create_agent, load


def test_the_shipped_file_spells_out_the_defaults():
    shipped = Path(memloop.agents.__file__).parent / "templates" / "memory_config.yaml"
    assert shipped.is_file()
    assert MemoryConfig.read(shipped) == MemoryConfig()


def test_what_is_left_out_keeps_its_default(write):
    path = write("m.yaml", "memory:\n  learning:\n  storage: {compression: {enabled: false}}\n")
    assert MemoryConfig.read(path) == MemoryConfig(compression_enabled=False)


def test_sections_may_stand_at_the_top_of_the_file(write):
    path = write(
        "m.yaml", "memory: {enabled: false}\nlearning: {similarity_threshold: 1}\nretention: {max_age_days: 6}"
    )
    assert MemoryConfig.read(path) == MemoryConfig(enabled=False, similarity_threshold=1, max_age_days=6)


def test_create_agent_switches_the_memory_that_execute_fills(write):
    write("docs/guide.md", "# Guide\n\n[a](a.md)\n")
    assert create_agent("documentation-analyzer", enable_memory=False).memory is None
    agent = create_agent("documentation-analyzer", enable_memory=True)
    with agent.memory as store:
        report = agent.execute(target="docs")
        assert store.retrieve_experiences() == report.stored != []
    assert report.runtime_seconds == report.seconds > 0


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("memory: {enabled: 1}", "memory.enabled is 1; use true or false"),
        ("memory: {learning: {similarity_threshold: .nan}}", "a number from 0 to 1"),
        ("memory: {learning: {pattern_recognition_threshold: true}}", "a whole number"),
        (
            "memory: {retention: {max_age: 3}}",
            "memory.retention.max_age is unknown; the keys there are max_age_days",
        ),
        ("memory: {retention: {delete_strategy: [a]}}", "oldest_first or lowest_confidence_first"),
        ("memory: {experience_types: [win]}", "success, failure, pattern, insight"),
        ("memory: [1]", "memory must hold keys"),
        ("memory: {", "not valid YAML"),
        ("memory: !!python/object/apply:os.getcwd []", "not valid YAML"),
    ],
)
def test_a_bad_setting_is_named_with_its_file(write, content, said):
    with pytest.raises(MemloopError, match=rf"m\.yaml.*{said}"):
        MemoryConfig.read(write("m.yaml", content))


def test_a_built_in_agent_is_configured_beside_its_store_and_never_by_the_project(home, write):
    write("agents/bug-predictor/memory_config.yaml", "memory: {retention: {max_experiences: 1}}")
    assert load("bug-predictor").config == MemoryConfig()
    path = home / ".amplihack/memory/bug-predictor/memory_config.yaml"
    path.parent.mkdir(parents=True)
    path.write_text("memory: {enabled: false}")
    assert not load("bug-predictor").config.enabled
