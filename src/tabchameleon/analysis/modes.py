"""The modes of a study of tables, as a report names and explains them."""

ON_TRAINING_ROWS = "training_rows"
MODES = {
    "no_split": ("No-Split", "Test episodes take their columns from those seen in training, and new rows."),
    "split": ("Split", "Test episodes also have columns that were held back from training."),
    "cross": ("Across tables", "Training and test episodes come from different tables."),
    ON_TRAINING_ROWS: (
        "Control: scored on training rows",
        "Test episodes are drawn from the very rows that the methods were trained on, so these scores say "
        "nothing about new rows or tables. They are never averaged or ranked with the others.",
    ),
}
