"""The player's scenes for the dashboard and the book: templates, frames and computed captions."""
