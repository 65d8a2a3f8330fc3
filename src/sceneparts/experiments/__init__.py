"""The papers' tables, measured on any dataset."""
