name: mills
tasks: [mills.yaml]
runs: 1
baseline: plain
models:
  - id: openai/t2-c1-l0
    api_base: ${STUB_URL}/v1
    price: {input: 1, output: 5}
conditions:
  plain:
    url: ${STUB_URL}/mcp
  short:
    url: ${STUB_URL}/mcp
    turns: 5
