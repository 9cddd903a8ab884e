"""Pages and figures, drawn from finished results."""
