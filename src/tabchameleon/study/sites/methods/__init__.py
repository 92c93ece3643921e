"""The methods that only a study on sites has. The others are in `validation.methods`."""
