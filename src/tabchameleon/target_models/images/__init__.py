"""Few-shot image data, in the layouts that it is published in."""
