# A search result from here shows only a signature, so the guides' rows come first.
search:
  boost: 0.3
