"""Small SVG charts, drawn without a plotting library."""
