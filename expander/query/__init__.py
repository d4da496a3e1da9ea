"""The Boolean query tree, with its parser and one renderer for each syntax."""
