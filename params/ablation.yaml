# Which of a gateway's three differences saves the tokens? One SQL surface, with every combination
# of three switches. A condition is part of the analysis when it gives all three and nothing else.
name: ablation
tasks: [r1, r2, a1]
runs: 5
baseline: apart-upfront-json
notebooks: [01_goldens, 02_collect, 02_score, 03_analysis, ablation]
limits:  # those of CData's published runs
  result_chars: 8000
  result_chars_by_tool: {search_context: 32000}
  description_chars: 1024
models:
  - id: reference/frugal
  - id: reference/thorough
conditions:
  apart-upfront-json: {lab: {joins: false, context: up_front, results: json}}
  apart-upfront-csv: {lab: {joins: false, context: up_front, results: csv}}
  apart-ondemand-json: {lab: {joins: false, context: on_demand, results: json}}
  apart-ondemand-csv: {lab: {joins: false, context: on_demand, results: csv}}
  joined-upfront-json: {lab: {joins: true, context: up_front, results: json}}
  joined-upfront-csv: {lab: {joins: true, context: up_front, results: csv}}
  joined-ondemand-json: {lab: {joins: true, context: on_demand, results: json}}
  joined-ondemand-csv: {lab: {joins: true, context: on_demand, results: csv}}
