"""Who is enrolled, who is wearing the board, and the rules that decide it."""
