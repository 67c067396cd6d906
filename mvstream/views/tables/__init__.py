"""Tables. `text`, `workbook` and `arrow` split a file into cells; the rest gives them meaning."""
