"""The marks that models put around their reasoning, which arrive as text from a server that does not know them.

The sources are the chat templates in llama.cpp's `models/templates`, unless another is named.
"""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Mark:
    opening: str
    closing: str  # empty where `opening` itself says that there is no reasoning
    then: str = ""  # markup that may come between the reasoning and the answer
    goes_back: bool = True  # the model's template takes it in the text of an earlier message


THINK = Mark("<think>", "</think>")  # Qwen, DeepSeek, GLM, Kimi K2 and MiniMax M2

MARKS = (
    THINK,
    # MiniMax-M3.jinja
    Mark("<mm:think>", "</mm:think>"),
    Mark("</mm:think>", ""),
    # mistralai-Ministral-3-14B-Reasoning-2512.jinja
    Mark("[THINK]", "[/THINK]"),
    # ByteDance-Seed-OSS.jinja
    Mark("<seed:think>", "</seed:think>"),
    # Kimi's earlier models, in SGLang's table of reasoning parsers
    Mark("◁think▷", "◁/think▷"),
    # Kimi-K3.jinja
    Mark("<|open|>think<|sep|>", "<|close|>think<|sep|>", "<|open|>response<|sep|>", goes_back=False),
    # openai-gpt-oss-120b.jinja, which raises an error for a message that has these in its text
    Mark("<|channel|>analysis<|message|>", "<|end|>", "<|start|>assistant<|channel|>final<|message|>", goes_back=False),
    Mark("<|channel|>final<|message|>", "", goes_back=False),
)
