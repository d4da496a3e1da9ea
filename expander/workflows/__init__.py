"""What both the commands and the pages do."""
