"""Published methods that `auto` is measured against."""
