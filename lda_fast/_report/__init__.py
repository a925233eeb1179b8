"""What the statistician's reports of all models share. docs/mathematics.md has the definitions.

- `report` has the base class of the summaries, with the tables and notes that they all print.
- `pooled_rows` describes the classes, and finds constant, redundant and separating features.
- `confusion` counts predictions against true labels.
- `text` chooses the rows of a long table, and writes tables and notes as text or as HTML.
"""
