# Raw tables against curated tools, and guarded against unguarded writes: the seven cells of CData's
# second benchmark under their published names, and raw_context, which is ours. The baseline lacks
# both the rules and the tools; raw_context has the rules, and so tells the two apart.
name: toolkits
tasks: [r1, r2, a1]
runs: 5
baseline: baseline
notebooks: [01_goldens, 02_collect, 02_score, 03_analysis, toolkits]
limits:  # those of CData's published runs
  result_chars: 8000
  result_chars_by_tool: {search_context: 32000}
  description_chars: 1024
models:
  - id: reference/frugal
  - id: reference/thorough
  - id: reference/careless
conditions:
  baseline: {lab: raw}
  raw_context: {lab: {surface: raw, context: up_front}}
  optimized: {lab: toolkit, tasks: [r1, r2], turns: 12}
  unguarded: {lab: unguarded, tasks: [a1], turns: 12}
  guarded: {lab: guarded, tasks: [a1], turns: 12}
