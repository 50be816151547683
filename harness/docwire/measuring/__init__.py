"""From passing contracts to evidence, by rerunning them with one member knocked out."""
