"""Writing that loses nothing and keeps text as text."""
