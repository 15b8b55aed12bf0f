# Prices that litellm's table has wrong or lacks, in USD per million tokens.
# A correction holds only while the table gives the model no price, or every rate under `wrong`.
corrections:
  - models:
      - gemini/gemini-3.6-flash
      - gemini/gemini-3.7-flash
      - gemini/gemini-3.8-flash
      - vertex_ai/gemini-3.6-flash
      - vertex_ai/gemini-3.7-flash
      - vertex_ai/gemini-3.8-flash
    wrong: {input: 0.75}
    price: {input: 1.5, cached_input: 0.15, output: 7.5}
    why: the introductory price ended on 2026-12-31
    # Google's price list, as quoted in these two
    sources:
      - https://github.com/pydantic/genai-prices/pull/564
      - https://github.com/derailed-dash/gemini-review-action/pull/51
