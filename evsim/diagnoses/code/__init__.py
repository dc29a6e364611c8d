"""Reading handler code: which name is which, and where it touches documents."""
