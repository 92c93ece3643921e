"""What a study compares, all behind the protocol in `method`. `registry` lists them."""
