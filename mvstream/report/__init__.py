"""Self-contained HTML pages. This package alone imports matplotlib."""
