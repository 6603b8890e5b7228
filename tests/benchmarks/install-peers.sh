#!/usr/bin/env bash
# Installs LiteLLM and claude-code-router under $PEERS.
# Needs `uv sync` done, micromamba, and a C++ compiler for better-sqlite3.
set -euo pipefail

python=$(cd "$(dirname "$0")/../.." && pwd)/.venv/bin/python
mkdir -p "${PEERS:?set PEERS to the install folder}"
cd "$PEERS"

uv venv -q --no-project --allow-existing -p "$python" litellm
uv pip install -q --compile-bytecode -p litellm/bin/python 'litellm[proxy]==1.108.22'

[ -x node/bin/node ] || micromamba create -q -y -p "$PWD/node" -c conda-forge nodejs=22.22.3
export PATH="$PWD/node/bin:$PATH" npm_config_nodedir="$PWD/node"

# A plain `npm install` of claude-code-router fails where its dependency @the-next-ai/ai-gateway
# is unavailable. The package runs its own bundled copy of that gateway in any case, so it is
# unpacked beside the libraries that it does load.
mkdir -p ccr
cd ccr
tar xzf "$(npm pack --silent @musistudio/claude-code-router@3.1.1)"
npm install --silent --prefix . better-sqlite3@12.11.1 node-forge@1.7.0 undici@7.30.5
