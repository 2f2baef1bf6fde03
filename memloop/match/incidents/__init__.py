"""Error output and lessons as incidents: what stays the same when one recurs."""
