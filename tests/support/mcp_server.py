"""An MCP server on standard input and output. Its one tool, named by the first argument, shouts a word."""

import json
import sys

TOOL = {
    "name": sys.argv[1],
    "description": "Shout a word.",
    "inputSchema": {"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]},
}

for line in sys.stdin:
    request = json.loads(line)
    match request:
        case {"method": "initialize", "params": {"protocolVersion": version}}:
            server = {"name": "shouter", "version": "1"}
            outcome = {"result": {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": server}}
        case {"method": "tools/list"}:
            outcome = {"result": {"tools": [TOOL]}}
        case {"method": "tools/call", "params": {"arguments": {"word": word}}}:
            outcome = {"result": {"content": [{"type": "text", "text": word.upper()}]}}
        case _:
            outcome = {"error": {"code": -32601, "message": "no such method"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **outcome}), flush=True)
