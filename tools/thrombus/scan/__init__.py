"""Reading, writing and geometry: the only code that knows file formats. It never imports torch."""
