"""What commands print, and how they deal with the person at the terminal."""
