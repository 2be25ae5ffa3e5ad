"""Runs LemonTable and its peers on the same data, checks their answers, and compares their speed."""
