"""From a page's text to its contracts. Nothing here runs or writes anything."""
