"""Hand-crafted colour and texture features."""
