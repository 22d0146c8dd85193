"""Reads opening hours as shops write them: text → `tokens` → `phrases` → `parser` → `Timetable` → OpenStreetMap."""
