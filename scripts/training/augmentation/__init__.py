"""Data augmentation: compositing, backgrounds, photometric changes and synthetic scenes."""
