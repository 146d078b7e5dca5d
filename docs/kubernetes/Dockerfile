# From the top of Outlast's source, after `make wheel`:
#   docker build -f docs/kubernetes/Dockerfile -t example.com/outlast-worker dist
FROM node:22-bookworm-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates git python3-venv \
 && rm -rf /var/lib/apt/lists/*
COPY *.whl /tmp/
RUN python3 -m venv /opt/outlast \
 && /opt/outlast/bin/pip install /tmp/*.whl \
 && ln -s /opt/outlast/bin/outlast /usr/local/bin/ \
 && npm install --global @anthropic-ai/claude-code @openai/codex
# Add here what your repository's set-up and checks need.
USER node
