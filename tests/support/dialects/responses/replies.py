"""What a client finds in a reply of OpenAI Responses."""

from tests.support.dialects.openai_shared import read_citation, read_usage
from tests.support.dialects.reply import Found, parsed, stop_word
from tests.support.dialects.responses.scripted import INCOMPLETE
from tests.support.script import Call

CONTENT = "output"
CALL_ITEMS = {"function_call": "function", "custom_tool_call": "custom", "tool_search_call": "tool_search"}


def read(response, reply):
    reply.entries = response["output"]
    reply.kinds = [item["type"] for item in response["output"]]
    for item in response["output"]:
        match item:
            case {"type": "message"}:
                for part in item["content"]:
                    text = part.get("text") or part.get("refusal") or ""
                    reply.text += text
                    reply.citations += [read_citation(note, text) for note in part.get("annotations") or []]
            case {"type": "reasoning"}:
                reply.reasoning += "\n\n".join(part["text"] for part in item["summary"])
                reply.signatures += filter(None, [item.get("encrypted_content")])
            case {"type": "web_search_call", "action": action}:
                urls = [source["url"] for source in action.get("sources") or [] if source.get("url")]
                urls += filter(None, [action.get("url")])
                reply.found.append(Found(action.get("query"), urls, "failed" if item["status"] == "failed" else None))
            case {"status": "incomplete"} | {"execution": "server"}:
                pass
            case {"type": kind} if kind in CALL_ITEMS:
                arguments = item["input"] if kind == "custom_tool_call" else parsed(item["arguments"])
                name = item.get("name", "tool_search")
                reply.calls.append(Call(name, arguments, item["call_id"], item.get("namespace"), CALL_ITEMS[kind]))
    if response.get("status") == "completed":
        reply.stop = "calls" if reply.calls else "end"
    elif response.get("status") == "incomplete":
        reply.stop = stop_word(
            (response.get("incomplete_details") or {}).get("reason"), INCOMPLETE | {"pause": "max_messages"}
        )
    reply.usage = read_usage(response, "input", "output")


def join(events):
    """Codex acts on the `done` items, and the SDK on the final response."""
    done = [event["item"] for event in events if event["type"] == "response.output_item.done"]
    final = events[-1].get("response") or {"error": events[-1].get("error") or events[-1]}
    return final | {"output": final.get("output") or done}, []


def pieces(events):
    for event in events:
        match event:
            case {"type": "response.output_text.delta", "delta": delta}:
                yield "text", delta
            case {"type": "response.reasoning_summary_text.delta" | "response.reasoning_text.delta", "delta": delta}:
                yield "reasoning", delta
            case {"type": "response.function_call_arguments.delta", "delta": delta}:
                yield "arguments", delta
            case {"type": "response.output_text.annotation.added", "annotation": {"url": url}}:
                yield "citations", url
            case {"type": "response.output_item.done", "item": {"type": "function_call", "name": name}}:
                yield "tool", name
            case {"type": "response.output_item.done", "item": {"type": "web_search_call"}}:
                yield "searches", "+"
            case {"type": "response.completed"}:
                yield "ending", "normal"
            case {"type": "response.incomplete"}:
                yield "ending", "early"
