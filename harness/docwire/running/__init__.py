"""From a contract to its outcome, inside one pytest process."""
