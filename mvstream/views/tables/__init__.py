"""Text tables and Parquet. DuckDB finds the dialect and parses; we decide what columns mean."""
