"""What each page shows and each button does: a request as a struct in, plain data out."""
