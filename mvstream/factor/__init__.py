"""From a view to the factor of its kernel: fitted on a sample, and applied to blocks of rows."""
