"""Public tables: embedded, mirrored or downloaded."""
