"""Tables, figures and the page of a study of target models."""
