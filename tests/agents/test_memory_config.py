from pathlib import Path

import pytest

import memloop.agents
from memloop import MemloopError
from memloop.agents import MemoryConfig, load


def test_the_shipped_file_spells_out_the_defaults():
    shipped = Path(memloop.agents.__file__).parent / "templates" / "memory_config.yaml"
    assert shipped.is_file()
    assert MemoryConfig.read(shipped) == MemoryConfig()


def test_what_is_left_out_keeps_its_default(write):
    path = write("m.yaml", "memory:\n  learning:\n  storage: {compression: {enabled: false}}\n")
    assert MemoryConfig.read(path) == MemoryConfig(compression_enabled=False)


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
