"""What users write and bring: parameters, tasks, tables and secrets."""
