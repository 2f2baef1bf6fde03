"""Where each host keeps its transcripts, and the events that hooks would have seen in them."""

from memloop.capture.transcript_formats import claude, codex, copilot, gemini, opencode
from memloop.capture.transcript_formats.base import Format

FORMATS = {
    "claude": Format(claude.paths, claude.transcripts),
    "codex": Format(codex.paths, codex.transcripts),
    "gemini": Format(gemini.paths, gemini.transcripts),
    "copilot": Format(copilot.paths, copilot.transcripts),
    "opencode": Format(opencode.paths, opencode.transcripts),
}
