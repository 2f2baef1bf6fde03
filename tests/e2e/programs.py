"""The real hosts, each run with a throw-away HOME and a bare environment, against the scripted model.

The flags and files that skip approval and trust stand in for a person. `memloop init` never sets them.
"""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

KEY = "not-a-key"


class Program:
    def __init__(self, name, project, home, model):
        self.name, self.project, self.home, self.model = name, project, home, model
        self.executable = Path(os.environ["HOST_PROGRAMS"], "node_modules", ".bin", name)
        self.has_memloop = True

    def converse(self, prompt, script):
        """Hold a new conversation in which the model plays `script`. Returns what the model heard."""
        self.model.begin(script)
        arguments, variables = getattr(self, f"_{self.name}")(prompt)
        code, output = self._run(arguments, self._environment() | variables)
        if self.model.error:
            raise self.model.error
        assert code == 0 and self.model.finished, output
        return self.model.heard

    def _run(self, arguments, environment):
        with tempfile.TemporaryFile("w+") as output:
            process = subprocess.Popen(
                [self.executable, *arguments],
                cwd=self.project,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            try:
                process.wait(timeout=240)
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
            output.seek(0)
            return process.returncode, output.read()

    def _environment(self):
        programs = [sys.executable] * self.has_memloop + [shutil.which("node")]
        path = os.pathsep.join([*map(os.path.dirname, programs), os.defpath])
        self._write(".profile", f"export PATH='{path}'\n")  # Codex runs commands in a login shell.
        (self.home / "tmp").mkdir(exist_ok=True)
        places = {"HOME": self.home, "TMPDIR": self.home / "tmp", "PWD": self.project}
        return places | {"PATH": path, "SHELL": "/bin/bash", "LANG": "C.UTF-8", "TERM": "dumb"}

    def _write(self, name, content):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))

    def _claude(self, prompt):
        return ["-p", prompt, "--permission-mode", "manual", "--allowedTools", "Bash,mcp__memloop"], {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "ENABLE_TOOL_SEARCH": "false",  # The scripted model does not search for MCP tools.
        }

    def _codex(self, prompt):
        settings = f"""
            model = "scripted"
            model_provider = "loopback"
            check_for_update_on_startup = false
            analytics.enabled = false
            features.plugins = false
            projects.{json.dumps(str(self.project))}.trust_level = "trusted"

            [model_providers.loopback]
            name = "loopback"
            base_url = "{self.model.url}/v1"
            env_key = "LOOPBACK_KEY"
            wire_api = "responses"
        """
        self._write(".codex/config.toml", settings)
        flags = ["--sandbox", "danger-full-access", "--dangerously-bypass-hook-trust"]
        return ["exec", prompt, *flags], {"LOOPBACK_KEY": KEY}

    def _gemini(self, prompt):
        settings = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
        }
        self._write(".gemini/settings.json", settings)
        self._write(".gemini/trustedFolders.json", {str(self.project): "TRUST_FOLDER"})
        flags = ["--model", "gemini-2.5-flash", "--approval-mode", "yolo"]
        return ["-p", prompt, *flags], {"GOOGLE_GEMINI_BASE_URL": self.model.url, "GEMINI_API_KEY": KEY}

    def _copilot(self, prompt):
        self._write(".copilot/config.json", {"trustedFolders": [str(self.project)]})
        return ["-p", prompt, "--allow-all-tools"], {
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_MODEL": "scripted",
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_API_KEY": KEY,
            "COPILOT_PROVIDER_BASE_URL": f"{self.model.url}/v1",
        }

    def _opencode(self, prompt):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.model.url}/v1", "apiKey": KEY},
            "models": {"scripted": {}},
        }
        settings = {"model": "loopback/scripted", "provider": {"loopback": provider}, "share": "disabled"}
        self._write(".config/opencode/opencode.json", settings)
        switches = {f"OPENCODE_DISABLE_{part}": "1" for part in ("AUTOUPDATE", "DEFAULT_PLUGINS", "MODELS_FETCH")}
        return ["run", prompt], switches | {"npm_config_offline": "true"}
