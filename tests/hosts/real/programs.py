"""The real hosts: how each is pointed at the scripted model, and what it calls its tools."""

import json
import os
import shutil
import sys
from pathlib import Path

from tests.hosts.real import isolation
from tests.hosts.real.isolation import MODEL_URL
from tests.hosts.real.model import SUBAGENT_TASK, call
from tests.support.product import write

# Read now: each test clears the variables whose names start with THOUGHTGRAPH.
INSTALLED = os.environ.get("THOUGHTGRAPH_TEST_HOSTS")
KEY = "made-up-key-for-the-scripted-model"


def why_not():
    """Why the real hosts cannot be run now, or None."""
    if not shutil.which("npm"):
        return "npm, which installs them, is absent"
    return isolation.obstacle() or (
        None if INSTALLED else "`make test-hosts` installs and runs them"
    )


class Program:
    """A host in the test's throwaway home, at work in the current folder."""

    name = executable = skills = ""

    def __init__(self):
        self.home, self.project = Path.home(), Path.cwd()
        self.modules = Path(INSTALLED, "node_modules")
        self.environment = {"THOUGHTGRAPH_HOME": os.environ["THOUGHTGRAPH_HOME"]}

    def trust_folder(self):
        """What the host saves when the user says yes to its question about the folder."""

    def run(self, prompt, main, subagent=()):
        """Run one session. Returns the text of all that the model was sent."""
        node = Path(os.path.realpath(shutil.which("node"))).parent
        # OpenCode would download ripgrep, and Codex's package has it.
        ripgrep = self.modules.glob("@openai/codex-*/vendor/*/codex-path")
        folders = [Path(sys.executable).parent, node, "/usr/bin", "/bin", *ripgrep]
        environment = self.environment | {
            "PATH": os.pathsep.join(map(str, folders)),
            "HOME": str(self.home),
            "PWD": str(self.project),
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
            "DO_NOT_TRACK": "1",
        }
        done = isolation.run(
            [self.modules / ".bin" / self.executable, *self.arguments(prompt)],
            environment,
            {"main": main, "subagent": subagent},
            folder=self.home.parent,
            readable=[self.modules, node.parent],
        )
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
        return (self.home.parent / "requests.jsonl").read_text()


class ClaudeCode(Program):
    name, executable, skills = "claude-code", "claude", ".claude/skills"

    def __init__(self):
        super().__init__()
        # No THOUGHTGRAPH_HOME: `connect` has put it in Claude Code's private settings.
        self.environment = {
            "ANTHROPIC_BASE_URL": MODEL_URL,
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "MCP_TIMEOUT": "300000",
        }

    def arguments(self, prompt):
        allowed = "Read,Grep,Bash,Edit,Write,Agent,Skill"
        return ["-p", prompt, "--permission-mode", "default", "--allowedTools", allowed]

    def read(self, path):
        return [call("Read", {"file_path": str(self.project / path)})]

    def search(self, pattern, folder):
        return [call("Grep", {"pattern": pattern, "path": folder, "output_mode": "content"})]

    def shell(self, command):
        return [call("Bash", {"command": command})]

    def edit(self, path, old, new):
        file = str(self.project / path)
        return [call("Edit", {"file_path": file, "old_string": old, "new_string": new})]

    def create(self, path, text):
        return [call("Write", {"file_path": str(self.project / path), "content": text})]

    def skill(self, name):
        return [call("Skill", {"skill": name})]

    def delegate(self):
        task = {"description": "Check", "prompt": SUBAGENT_TASK, "run_in_background": False}
        return [call("Agent", task | {"subagent_type": "general-purpose"})]

    def mcp(self, tool, **arguments):
        # An MCP tool must be looked up first, and is found only once its server has started.
        name = f"mcp__thoughtgraph__{tool}"
        found = json.dumps({"tool_name": name})[1:-1]
        return [call("ToolSearch", {"query": f"select:{name}"}, until=found), call(name, arguments)]


class Codex(Program):
    name, executable, skills = "codex", "codex", ".agents/skills"

    def __init__(self):
        super().__init__()
        self.environment["SCRIPTED_KEY"] = KEY
        self.settings = f"""
            model_provider = "scripted"
            check_for_update_on_startup = false
            analytics.enabled = false
            features.plugins = false
            [model_providers.scripted]
            name = "scripted"
            base_url = "{MODEL_URL}/v1"
            env_key = "SCRIPTED_KEY"
        """
        write(self.home / ".codex/config.toml", self.settings)

    def trust_folder(self):
        trust = f'\n[projects."{self.project}"]\ntrust_level = "trusted"\n'
        write(self.home / ".codex/config.toml", self.settings + trust)

    def arguments(self, prompt):
        # A real model takes longer over its first reply than the server takes to start.
        waiting = ("required=true", "startup_timeout_sec=300")
        options = [word for each in waiting for word in ("-c", f"mcp_servers.thoughtgraph.{each}")]
        # The first flag stands for "Trust all and continue". Codex's sandbox is not ours to test.
        flags = ["--dangerously-bypass-hook-trust", "--sandbox", "danger-full-access"]
        return ["exec", *flags, *options, prompt]

    def in_script(self, tool, argument):
        return [call("exec", f"text(await tools.{tool}({json.dumps(argument)}));")]

    def read(self, path):
        return self.shell(f"cat {path}")

    def search(self, pattern, folder):
        return self.shell(f"grep -rn {pattern} {folder}")

    def shell(self, command):
        return self.in_script("exec_command", {"cmd": command, "yield_time_ms": 30000})

    def edit(self, path, old, new):
        return self.patch(f"*** Update File: {path}\n@@\n-{old}\n+{new}")

    def create(self, path, text):
        return self.patch(f"*** Add File: {path}\n+{text.strip()}")

    def patch(self, change):
        return self.in_script("apply_patch", f"*** Begin Patch\n{change}\n*** End Patch")

    def skill(self, name):
        return []  # Codex loads a skill that the prompt names with a dollar sign.

    def delegate(self):
        task = {"task_name": "check", "message": SUBAGENT_TASK}
        return [
            call("spawn_agent", task, namespace="collaboration"),
            call("wait_agent", {"timeout_ms": 300000}, namespace="collaboration"),
        ]

    def mcp(self, tool, **arguments):
        return self.in_script(f"mcp__thoughtgraph__{tool}", arguments)


class Gemini(Program):
    name, executable, skills = "gemini", "gemini", ".gemini/skills"

    def __init__(self):
        super().__init__()
        self.environment |= {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": MODEL_URL}
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
            "tools": {"allowed": ["run_shell_command", "activate_skill", "invoke_agent"]},
        }
        write(self.home / ".gemini/settings.json", json.dumps(settings))

    def trust_folder(self):
        rules = {str(self.project): "TRUST_FOLDER"}
        write(self.home / ".gemini/trustedFolders.json", json.dumps(rules))

    def arguments(self, prompt):
        return ["--model", "gemini-2.5-pro", "--approval-mode", "auto_edit", "--prompt", prompt]

    def read(self, path):
        return [call("read_file", {"file_path": path})]

    def search(self, pattern, folder):
        return [call("grep_search", {"pattern": pattern, "dir_path": folder})]

    def shell(self, command):
        return [call("run_shell_command", {"command": command})]

    def edit(self, path, old, new):
        change = {"instruction": "Change it", "old_string": old, "new_string": new}
        return [call("replace", {"file_path": path} | change)]

    def create(self, path, text):
        return [call("write_file", {"file_path": path, "content": text})]

    def skill(self, name):
        return [call("activate_skill", {"name": name})]

    def delegate(self):
        return [call("invoke_agent", {"agent_name": "generalist", "prompt": SUBAGENT_TASK})]

    def mcp(self, tool, **arguments):
        return [call(f"mcp_thoughtgraph_{tool}", arguments)]

    def run(self, prompt, main, subagent=()):
        last = call("complete_task", {"result": {"response": "It is in order."}})
        return super().run(prompt, main, [*subagent, last])


class OpenCode(Program):
    name, executable, skills = "opencode", "opencode", ".opencode/skills"

    def __init__(self):
        super().__init__()
        off = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "CLAUDE_CODE")
        self.environment |= {f"OPENCODE_DISABLE_{name}": "1" for name in off}
        self.environment["npm_config_offline"] = "true"
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{MODEL_URL}/v1", "apiKey": KEY},
            "models": {"model": {}},
        }
        settings = {"model": "scripted/model", "provider": {"scripted": provider}}
        write(self.home / ".config/opencode/opencode.json", json.dumps(settings))

    def arguments(self, prompt):
        # OpenCode puts quotation marks round an argument that has a space.
        return ["run", *prompt.split()]

    def read(self, path):
        return [call("read", {"filePath": str(self.project / path)})]

    def search(self, pattern, folder):
        return [call("grep", {"pattern": pattern, "path": folder})]

    def shell(self, command):
        return [call("bash", {"command": command, "description": "Run it"})]

    def edit(self, path, old, new):
        file = str(self.project / path)
        return [call("edit", {"filePath": file, "oldString": old, "newString": new})]

    def create(self, path, text):
        return [call("write", {"filePath": str(self.project / path), "content": text})]

    def skill(self, name):
        return [call("skill", {"name": name})]

    def delegate(self):
        task = {"description": "Check", "prompt": SUBAGENT_TASK, "subagent_type": "general"}
        return [call("task", task)]

    def mcp(self, tool, **arguments):
        return [call(f"thoughtgraph_{tool}", arguments)]


PROGRAMS = {each.name: each for each in (ClaudeCode, Codex, Gemini, OpenCode)}
