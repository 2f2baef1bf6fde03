"""Writes small transcripts as each host does. A step is a prompt, EDIT, or (command, exit code, output).

An exit code of None stands for a command that was denied.
"""

import hashlib
import itertools
import json
import sqlite3
from contextlib import closing

EDIT = ("", 0, "")
_counter = itertools.count()


def stamp():
    return f"2026-03-01T10:00:00.{next(_counter):06}Z"


def save(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def claude(home, name, folder, steps, subagent=False):
    rows = [{"type": "queue-operation", "sessionId": name, "timestamp": stamp()}]
    for number, step in enumerate(steps):
        common = {"sessionId": name, "cwd": str(folder), "timestamp": stamp(), "isSidechain": subagent}
        if isinstance(step, str):
            rows.append(common | {"type": "user", "message": {"content": step}})
            continue
        command, code, output = step
        call = {"type": "tool_use", "id": f"t{number}", "name": "Bash" if command else "Edit"}
        call["input"] = {"command": command} if command else {"file_path": "a.py"}
        result = {"type": "tool_result", "tool_use_id": f"t{number}", "is_error": code != 0}
        result["content"] = f"Exit code {code}\n{output}" if code else output
        rows.append(common | {"type": "assistant", "message": {"content": [call]}})
        rows.append(common | {"type": "user", "message": {"content": [result]}})
    return save(home / f".claude/projects/some-folder/{name}.jsonl", rows)


def codex_row(payload):
    return {"timestamp": stamp(), "payload": payload}


def codex_call(call, tool, arguments):
    return codex_row({"type": "function_call", "call_id": call, "name": tool, "arguments": json.dumps(arguments)})


def codex_answer(call, output):
    return codex_row({"type": "function_call_output", "call_id": call, "output": output})


def codex(home, name, folder, steps, subagent=False, items=True):
    rows = [codex_row({"id": name, "cwd": str(folder), "source": {"subagent": "review"} if subagent else "cli"})]
    for number, step in enumerate(steps):
        if isinstance(step, str):
            item = {"type": "UserMessage", "content": [{"text": step}]}
            said = {"type": "item_completed", "item": item} if items else {"type": "user_message", "message": step}
            rows.append(codex_row(said))
            continue
        (command, code, output), call = step, f"c{number}"
        item = {"type": "FileChange", "id": call, "status": "declined" if code is None else "completed"}
        if command:
            item |= {"type": "CommandExecution", "command": ["/bin/bash", "-lc", command]}
            item |= {"exit_code": code, "aggregated_output": output}
        rows.append(codex_call(call, "exec_command" if command else "apply_patch", {"cmd": command}))
        if items:
            rows.append(codex_row({"type": "item_completed", "item": item}))
        answer = f"Wall time: 1 seconds\nProcess exited with code {code}\nOutput:\n{output if command else 'Success.'}"
        rows.append(codex_answer(call, output if code is None else answer))
    return save(home / f".codex/sessions/2026/03/01/rollout-{name}.jsonl", rows)


def old_codex(*arguments):
    return codex(*arguments, items=False)


def gemini_messages(steps, content):
    for step in steps:
        if isinstance(step, str):
            noted = f"<hook_context>Never use mocks.</hook_context>\n\n{step}"
            yield {"id": stamp(), "type": "user", "content": [{"text": noted}]}
            continue
        command, code, output = step
        call = {"id": "c", "name": "run_shell_command" if command else "replace", "args": {"command": command}}
        call["status"] = "error" if code is None else "success"
        response = {"error": output} if code is None else {"output": content(code, output)}
        call["result"] = [{"functionResponse": {"response": response}}]
        yield {"id": stamp(), "type": "gemini", "toolCalls": [call]}


def gemini(home, name, folder, steps, subagent=False):
    def content(code, output):
        ending = f"Exit Code: {code}\n" if code else ""
        return f"Output: {output}\n{ending}Process Group PGID: 9\n\n<hook_context>{'note ' * 200}</hook_context>"

    rows = [{"sessionId": name, "startTime": stamp(), "kind": "subagent" if subagent else "main"}]
    for message in gemini_messages(steps, content):
        scheduled = [call | {"status": "scheduled", "result": None} for call in message.get("toolCalls", [])]
        rows += [message | {"toolCalls": scheduled}, message, message]
    path = save(home / f".gemini/tmp/{name}/chats/session-{name}.jsonl", rows)
    (path.parents[1] / ".project_root").write_text(str(folder))
    return path


def old_gemini(home, name, folder, steps):
    def content(code, output):
        unused = "Signal: (none)\nBackground PIDs: (none)\nProcess Group PGID: 9"
        return f"Command: x\nDirectory: (root)\nOutput: {output}\nError: (none)\nExit Code: {code}\n{unused}"

    path = save(home / f".gemini/tmp/{hashlib.sha256(bytes(folder)).hexdigest()}/chats/session-{name}.json", [])
    whole = {"sessionId": name, "startTime": stamp(), "messages": list(gemini_messages(steps, content))}
    path.write_text(json.dumps(whole, indent=2))
    return path


def copilot(home, name, folder, steps, subagent=False):
    rows = [("session.start", {"sessionId": name, "context": {"cwd": str(folder)}})]
    for step in steps:
        if isinstance(step, str):
            rows.append(("user.message", {"content": step}))
            continue
        (command, code, output), call = step, {"toolCallId": stamp()}
        start = {"toolName": "bash" if command else "edit", "arguments": {"command": command}}
        end = {"success": True, "result": {"content": f"{output}\n<exited with exit code {code}>"}}
        rows.append(("tool.execution_start", call | start))
        rows.append(("tool.execution_complete", call | ({"success": False} if code is None else end)))
    agent = {"agentId": "helper"} if subagent else {}
    rows = [{"type": kind, "data": data, "id": stamp(), "timestamp": stamp()} | agent for kind, data in rows]
    return save(home / f".copilot/session-state/{name}/events.jsonl", rows)


def opencode(home, name, folder, steps, subagent=False):
    path = home / ".local/share/opencode/opencode.db"
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript("""
            PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL;
            CREATE TABLE IF NOT EXISTS session (id, parent_id, directory, time_created);
            CREATE TABLE IF NOT EXISTS message (id, session_id, time_created, data);
            CREATE TABLE IF NOT EXISTS part (id, message_id, data);
        """)
        session = name, "parent" if subagent else None, str(folder), next(_counter)
        database.execute("INSERT INTO session VALUES (?, ?, ?, ?)", session)
        for step in steps:
            role, part, key = "user", {"type": "text", "text": step}, stamp()
            if not isinstance(step, str):
                command, code, output = step
                state = {"status": "error" if code is None else "completed", "input": {"command": command}}
                state["metadata"] = {"output": output, "exit": code}
                role = "assistant"
                part = {"type": "tool", "tool": "bash" if command else "edit", "callID": key, "state": state}
            database.execute("INSERT INTO message VALUES (?, ?, 0, ?)", (key, name, json.dumps({"role": role})))
            database.execute("INSERT INTO part VALUES (?, ?, ?)", (key, key, json.dumps(part)))
    return path


WRITERS = {
    "claude": claude,
    "codex": codex,
    "old codex": old_codex,
    "gemini": gemini,
    "old gemini": old_gemini,
    "copilot": copilot,
    "opencode": opencode,
}
