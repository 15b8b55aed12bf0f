# What a large tool list costs, and what hiding it behind a search costs. No key is needed.
kind: catalog
name: catalog
sizes: [12, 48, 192, 768, 3072]
runs: 30 # cold runs, and as many warm ones
stdio_starts: 1 # cold runs over stdio: each starts a process, which takes seconds
transports: [memory, http, stdio]

# The conversation on which find/run must pay for itself. Prices are USD per million tokens.
prompt_tokens: 2000
result_tokens: 500
price: {input: 3.0, cached_input: 0.3, cache_write: 3.75, output: 15.0}

# Your own catalog is measured at its own size, and is not timed.
# tools: my-tools.json # or several files, {servers: .mcp.json}, or the name of a condition below
# requests: my-requests.csv # columns: request, tool
# conditions:
#   mine: # only listed: no tool is called
#     url: https://gateway.example.com/mcp
#     headers: {Authorization: "Bearer ${GATEWAY_KEY}"}
#   in-front: # a gateway in front of `gbench serve catalog` gets the fidelity check too
#     url: http://127.0.0.1:4000/mcp
#     fronts_catalog: true
