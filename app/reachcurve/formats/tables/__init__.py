"""Tables of cascades: `proposal` finds a layout and its open questions, and `reader` follows a layout."""
