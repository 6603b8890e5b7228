"""A stand-in for Ollama's own API. It counts a token for each word, and drops old messages as the real one does."""

from dataclasses import dataclass, field

from toolbridge.discovery.inquiry import Answer

NOT_FOUND = Answer(404, {})


@dataclass
class ScriptedOllama:
    window: int = 1000
    is_loaded: bool = True
    renders: bool = True  # whether it can show a prompt without answering it
    shown: dict = field(default_factory=lambda: {"capabilities": ["completion", "tools"]})
    name: str = "upstream-model:latest"
    asked: list = field(default_factory=list)  # the paths

    def __call__(self, question):
        self.asked.append(question.path)
        match question.path:
            case "/api/ps":
                loaded = [{"model": self.name, "context_length": self.window}] if self.is_loaded else []
                return Answer(200, {"models": [{"model": "other:latest", "context_length": 7}, *loaded]})
            case "/api/show":
                return Answer(200, self.shown)
            case "/api/generate":
                self.is_loaded = True
                return Answer(200, {"done": True})
            case "/api/chat" if self.renders:
                self.is_loaded = True
                return Answer(200, {"_debug_info": {"rendered_template": self._prompt(question.body)}})
        return NOT_FOUND

    def _prompt(self, body):
        messages = body["messages"]
        for oldest in range(len(messages)):
            kept = [each for place, each in enumerate(messages) if place >= oldest or each["role"] == "system"]
            prompt = " ".join(f"{each.get('thinking', '')} {each['content']}" for each in kept)
            if len(prompt.split()) <= self.window or body.get("truncate") is False:
                break
        return prompt
