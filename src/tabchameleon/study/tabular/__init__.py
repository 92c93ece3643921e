"""The study of the Chameleon paper: data sets x modes x methods x seeds."""
