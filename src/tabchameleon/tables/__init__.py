"""Files, OpenML and embedded data, each as one typed `Table`."""
