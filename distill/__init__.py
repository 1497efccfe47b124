"""Distilling a teacher's text tower into a student for other languages."""
