"""Raw tables against curated tools, and guarded against unguarded writes."""
