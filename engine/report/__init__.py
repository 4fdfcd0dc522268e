"""A study as one HTML file, and its tables as a workbook."""
