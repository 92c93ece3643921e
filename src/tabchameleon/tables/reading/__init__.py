"""Users' files, however they were saved, as data frames."""
