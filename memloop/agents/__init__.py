"""Agents with a memory. These names are all that an agent's definition needs."""

from memloop.agents.catalog import create_agent, load
from memloop.agents.checker import FunctionChecker
from memloop.agents.command import CommandChecker
from memloop.agents.finding import Finding
from memloop.agents.memory_config import MemoryConfig
from memloop.agents.report import Report
from memloop.agents.runtime import Agent
from memloop.agents.target import Source

__all__ = [
    "Agent",
    "CommandChecker",
    "Finding",
    "FunctionChecker",
    "MemoryConfig",
    "Report",
    "Source",
    "create_agent",
    "load",
]
