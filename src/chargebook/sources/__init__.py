"""Files become a book. Each format is read as text cells, and one path types and checks them."""
