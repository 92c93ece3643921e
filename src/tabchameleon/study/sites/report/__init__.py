"""The parts of the report that only a study on sites has. The others are in `validation.report`."""
